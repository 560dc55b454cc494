"""Config files, read so that no setting in them is silently lost."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from localgenes.errors import InputError, concerning
from localgenes.io.text import read_text


class _Loader(yaml.SafeLoader):
    """PyYAML lets the last of a repeated key win. Here an empty one yields, and two others clash."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        first: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, value in list(node.value):
            if not isinstance(key, yaml.ScalarNode) or key.value == "<<":
                continue
            other_key, other = first.setdefault(key.value, (key, value))
            if other_key is key:
                continue
            earlier, later = (self.construct_object(own, deep=True) for own in (other, value))
            if later is None:
                node.value.remove((key, value))
            elif earlier is None:
                first[key.value] = key, value
            elif earlier != later:
                raise InputError(
                    f"'{key.value}' is set on line {other_key.start_mark.line + 1} and again on line "
                    f"{key.start_mark.line + 1}, which would replace it. Merge the two."
                )
        return super().construct_mapping(node, deep)


def _merge(config: dict[str, Any], update: dict[str, Any]) -> None:
    for key, value in update.items():
        if isinstance(value, dict) and isinstance(config.get(key), dict):
            _merge(config[key], value)
        elif value is not None or not isinstance(config.get(key), dict):
            config[key] = value


def read_config_files(paths: Iterable[str | Path]) -> dict[str, Any]:
    """The files' settings, each file's over those before it. An empty section changes nothing."""
    config: dict[str, Any] = {}
    for path in paths:
        text = read_text(path)
        if str(path).endswith(".json"):  # which is YAML, but for its tabs
            text = text.expandtabs()
        try:
            with concerning(str(path)):
                values = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
            raise InputError(
                f"{path} is not valid YAML ({cause}). Indent with spaces, and quote odd values."
            ) from error
        if not isinstance(values, dict):
            raise InputError(f"{path} holds no settings. Start from `localgenes init`.")
        _merge(config, values)
    return config


def with_lost_sections(config: dict[str, Any], paths: Iterable[str | Path]) -> dict[str, Any]:
    """Snakemake's config, with what an empty section of the same name made it lose."""
    written = read_config_files(paths)
    restored = dict(config)
    for key, value in config.items():
        if value is None:
            restored[key] = written.get(key)
        elif isinstance(value, dict) and isinstance(written.get(key), dict):
            restored[key] = written[key] | value
    return restored
