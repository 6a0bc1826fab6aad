"""A program on one split: it gets the files, and leaves what may be its submission."""

from pathlib import Path

from ioai_core.jobs.job import Job
from ioai_core.sandbox.client import result_file
from ioai_core.types.attempt import Output
from ioai_core.types.split import Split
from ioai_core.worker.program import RunProgram

MAX_CANDIDATES = 10


class ProgramJob(Job):
    def produce(self, split: Split, is_last: bool) -> Output:
        self.explain.public_names = list(split.files)
        with self.worker_folder(split.files, with_labels=not split.is_fold) as folder:
            laid_out = folder.laid_out
            self.work(RunProgram(**self.given(folder)), folder.scratch, self.libraries(), laid_out)
            home, name = laid_out.root / laid_out.workplace.folder, self.terms.submission_name
            written = [path for path in laid_out.written() if result_file(folder.scratch, path)]
            if not (chosen := _candidates(written, home / name)):
                self.fail(self.explain.no_submission(name, [path.name for path in written]))
            names = {
                path.relative_to(
                    home if path.is_relative_to(home) else laid_out.root
                ).as_posix(): path
                for path in chosen
            }
            return Output.of_files(names, split.max_bytes)


def _candidates(written: list[Path], usual: Path) -> list[Path]:
    """The file of the problem's name, or else the latest ones of its kind."""
    named = [path for path in written if path.name.lower() == usual.name.lower()]
    alike = [path for path in written if path.suffix.lower() == usual.suffix.lower()]
    found = [path for path in named if path.parent == usual.parent] or named or alike
    return sorted(sorted(found, key=lambda path: -path.stat().st_mtime_ns)[:MAX_CANDIDATES])
