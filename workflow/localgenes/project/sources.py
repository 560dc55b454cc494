"""What samples and the benchmarks' data sets share: a name, and files to be read from."""

import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator

from localgenes.errors import InputError
from localgenes.io.locate import locate
from localgenes.settings import FilePath, ReadSettings

DOWNLOADS = "resources/downloads"
_MAX_NAME_BYTES = 100


def _folder_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    if odd := re.search(r"[^\w .+@=,()-]", name):
        reason = f"it holds {odd.group()!r}"
    elif not name or name[0] in ".-" or name[-1] == ".":
        reason = "it is empty, starts with a dot or a hyphen, or ends with a dot"
    elif len(name.encode()) > _MAX_NAME_BYTES:
        reason = f"it is longer than {_MAX_NAME_BYTES} bytes"
    else:
        return name
    raise ValueError(
        f"'{name}' cannot name a folder of results: {reason}. Use letters, digits, spaces and _ . + - ( )."
    )


Name = Annotated[str, AfterValidator(_folder_name)]


class Source(ReadSettings):
    path: FilePath
    """The file or folder that holds its counts."""

    def source(self) -> dict[str, Any]:
        """The arguments that `read` takes for it."""
        return {"path": self.path, **self.part_for(ReadSettings)}

    def files(self) -> list[str]:
        """The files that it is read from."""
        try:
            files = list(map(str, locate(self.path, self.part).files()))
        except InputError:  # a rule is yet to write it, or the checks will explain
            files = [self.path]
        return files + ([self.metadata] if self.metadata else [])
