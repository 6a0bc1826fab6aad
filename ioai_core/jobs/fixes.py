"""What a student can do about a failure, within this problem's rules."""

import re
from dataclasses import dataclass
from pathlib import Path

from ioai_core.errors import some
from ioai_core.jobs.results import Raised
from ioai_core.solutions.solution import Solution
from ioai_core.types.problem import BoundedModel, Rules

_NO_FILES = (
    "A solution that defines a hook reads only the files that X names, and has no network. "
    "Its data arrive as X, and y in fit. To bring weights, give their folder as the solution."
)
_REFUSED_TO_A_POOL = re.compile(
    r"multiprocessing.(connection|forkserver|synchronize|shared_memory)\.py.*\n(?: .*\n)*Permission"
    r"|unable to open shared memory object|DataLoader worker .* exited unexpectedly"
)
_NO_POOL = (
    "This system cannot safely give a job that kind of link between processes. Use "
    "num_workers=0, threads, or multiprocessing.Pool with no Manager and no start method."
)
_FIXES = {
    "contains NaN": "Fill or drop the gaps first, for example with SimpleImputer.",
    "contains infinity": "Look for a division by 0, or the log of 0.",
    "could not convert string": 'Encode the text columns, or keep X.select_dtypes("number").',
    "with dim [3-9]": "Flatten each row first, with X.reshape(len(X), -1).",
    r"^\(slice\(": "X is a pandas table here. Use X.iloc[:, 0], or X.to_numpy().",
    "'DataFrame' object has no attribute '(reshape|flatten|ravel)'": "X is a pandas table here.",
    "'numpy.ndarray' object has no attribute '(iloc|loc|columns|values|drop|fillna)'": (
        "That is a NumPy array here, and not a pandas table."
    ),
}
_AS_OBJECT = re.compile(r"""[=!]= *(object|["'](object|O)["'])""")
_NO_SUCH_COLUMN = "not found in axis|not in index|^'[^']*'$"
_FIXES_FOR_HOOKS = {
    r"fit\(\) takes \d positional": "Write `def fit(self, X, y=None):`.",
    r"missing 1 required positional argument: '[yY]": "A plain function is given X alone.",
    "missing 1 required positional argument: 'X'": "Return the function itself, with no ().",
    _NO_SUCH_COLUMN: "Check the name. X has neither the target nor, as a rule, the ID.",
    r"cannot reshape array of size|could not be broadcast": (
        "The number of rows varies from call to call. Use len(X), and check X.shape."
    ),
    "is not fitted yet": "Call its fit first, or return it from the hook and the referee will.",
}
_FIXES_FOR_PROGRAMS = {
    _NO_SUCH_COLUMN: "Check the name against the file's header. The test file has no target.",
    "Length of values|same length|inconsistent numbers|cannot reshape|broadcast|out.of.bounds": (
        "Take sizes from the files, as with len(test). A fold's differ from the real ones."
    ),
}
_ANY_PROGRAM = "Run it from a fresh start, top to bottom, and mend that line."


@dataclass(frozen=True)
class Fixes:
    solution: Solution
    rules: Rules
    public_names: list[str]
    """The files that a program was given."""

    def for_error(self, raised: Raised) -> str | None:
        if cell := self.solution.unmarked.get(raised.missing_name or ""):
            return (
                f"{raised.missing_name} comes from cell {cell}, which is not run. "
                "Start that cell with `# solution`, or move the definition here."
            )
        if _REFUSED_TO_A_POOL.search(raised.traceback):
            return _NO_POOL
        match raised.exception:
            case "NameError" if self.solution.is_program:
                return "Check its spelling. Cells run from top to bottom, so define it further up."
            case "NameError" if "ioai_core" in self.solution.source:
                return "It may come from a call of ioai_core, which a job skips. Use X and y."
            case "NameError":
                return "Check its spelling, or import or define it in the solution."
            case "ModuleNotFoundError" if "'google" in raised.message:
                return (
                    "Only Colab has that. Remove the lines that mount a drive or download a file."
                )
            case "ModuleNotFoundError":
                return "Check its spelling, install it with pip, or put it beside the solution."
            case "URLError" | "gaierror" | "ConnectionError" if self.solution.is_program:
                return f"A job has no network. Its files are {some(self.public_names, 8)}."
            case "PermissionError" | "FileNotFoundError" | "OSError" if self.solution.is_program:
                return self._for_path(raised.file or raised.message)
            case "PermissionError" | "FileNotFoundError" | "URLError" | "gaierror":
                return _NO_FILES
            case "BdbQuit":
                return "It stopped at a breakpoint. Step through it with --debug, or remove that."
            case "MemoryError" | "_ArrayMemoryError":
                return self.for_rule("memory")
        if "could not convert string" in raised.message and _AS_OBJECT.search(self.solution.source):
            return (
                'In pandas 3, text is not "object". Pick it with select_dtypes(exclude="number").'
            )
        fixes = _FIXES_FOR_PROGRAMS if self.solution.is_program else _FIXES_FOR_HOOKS
        matching = (
            fix for text, fix in (fixes | _FIXES).items() if re.search(text, raised.message)
        )
        return next(matching, _ANY_PROGRAM if self.solution.is_program else None)

    def _for_path(self, path: str) -> str:
        """A path on the student's own computer is not guessed at, but the right one is named."""
        parts = re.split(r"[\\/'\"]+", path.lower())
        if any(
            part == Path(name).name.lower() for name in self.solution.stand_ins for part in parts
        ):
            return "That file holds training labels, so a fold does not get it. Use the contest's."
        if "non-existent directory" in path and not re.search(r": '([/\\~]|\w:)", path):
            return "Make that folder first, with os.makedirs, or write to the working folder."
        for name in self.public_names:
            if Path(name).name.lower() in parts:
                return f'Use the path "{name}": the contest\'s files are in the working folder.'
        return (
            f"The working folder has {some(self.public_names, 8)}, and only it can be written to. "
            "To bring more files, give their folder as the solution."
        )

    def for_rule(self, rule: str) -> str:
        model = self.rules.model
        return {
            "time": "Look for a loop that never ends, or do less: work on whole arrays at once.",
            "features": (
                "Drop columns, or reduce them, for example with SelectKBest or PCA."
                if self.rules.supervised_features
                else "Drop columns, or reduce them without labels, for example with PCA."
            ),
            "labels": "fit gets y=None here. Use what X alone shows, as PCA and clustering do.",
            "model": (
                f"Return {model}, with each of those settings given."
                if isinstance(model, BoundedModel)
                else f"Remove ioai_model to get {model}, and put your ideas in ioai_features."
            ),
            "memory": "Work on a block of rows at a time, or use float32.",
            "threads": "Remove n_jobs, and any pool of threads or processes.",
            "libraries": "Remove the import, and do that work with an allowed library.",
            "size": "Leave out data and old weights, and clear the notebook's outputs.",
            "pretrained": "Use only what the rules offer. In your own runs, --allow adds a model.",
            "parameters": "Use fewer or narrower layers.",
            "layers": "Build it from the allowed classes of torch.nn, and from no others.",
            "units": "Make that layer narrower.",
            "disk": "Keep less on disk: only the submission is needed.",
            "processes": "Use a pool with one process for each core.",
        }[rule]
