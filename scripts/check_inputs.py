import json
from pathlib import Path

from job import Job, run

from localgenes.errors import InputError
from localgenes.io.rule_files import write_table
from localgenes.project.check import check_project
from localgenes.project.project import Project


def main(job: Job) -> str:
    findings = check_project(Project.of(**job.params.project))
    print(findings.summary())
    if findings.problems:
        raise InputError("\n".join(["the data have problems:", *findings.problems]))
    write_table(findings.samples, job.output.samples)
    write_table(findings.contrasts, job.output.contrasts, index=False)
    study = {"programs": findings.has_programs, "notes": findings.notes}
    Path(job.output.study).write_text(json.dumps(study, indent=1), encoding="utf-8")
    return f"\n{findings.summary()}\n"


if __name__ == "__main__":
    run(main)
