from job import Job, run

from localgenes.benchmark.databases import read_database
from localgenes.io.download import download
from localgenes.io.read import read


def main(job: Job) -> None:
    file = job.params.file
    validate = read_database if file["kind"] == "markers" else read
    download(file["url"], job.output.file, validate, file["member"])


if __name__ == "__main__":
    run(main)
