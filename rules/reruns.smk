from localgenes import console
from localgenes.project.folder import claim, remove_leftovers, require_inputs_apart

ANALYSIS_FOLDERS = ("inputs", "samples", "lmd", "across", "programs", "dicolo", "handover")


def output_patterns():
    return [
        path.regex()
        for rule in workflow.rules
        for path in (*rule.output, *rule.log, *filter(None, [rule.benchmark]))
    ]


# A cluster's jobs read this file too, and must change nothing.
if workflow.is_main_process:
    try:
        require_inputs_apart(RESULTS, [*CONTENTS, CONFIG.samples or "."], output_patterns())
        RECORD.require_same_analysis()
    except InputError as error:
        sys.exit(f"localgenes cannot start:\n{error}")
    console.tell(console.RESULTS, os.path.abspath(RESULTS), sys.stderr)
    LIVE = claim(RESULTS)
    RECORD.date_the_results()


onstart:
    RECORD.write()
    # Should the run fail, the last report would describe files that are gone.
    if any(job.rule.name == "write_report" for job in workflow.dag.needrun_jobs()):
        for path in rules.write_report.output:
            Path(path).unlink(missing_ok=True)


onsuccess:
    if any(job.rule.name == "write_report" for job in workflow.dag.jobs):
        remove_leftovers(
            [
                f"{top}/{name}"
                for top in (RESULTS, f"{RESULTS}/logs")
                for name in ANALYSIS_FOLDERS
            ],
            output_patterns(),
            {
                str(path)
                for job in workflow.dag.jobs
                for path in (*job.output, *job.log, job.benchmark)
            },
        )
