"""Ready formats for `ioai_submission`. Each writes a file, and reads it as organisers would."""

from ioai_core.submissions.archives import Npy, Npz, Zip
from ioai_core.submissions.documents import Json, JsonLines
from ioai_core.submissions.tables import Columns, Long, Probabilities, write_columns

__all__ = [
    "Columns",
    "Json",
    "JsonLines",
    "Long",
    "Npy",
    "Npz",
    "Probabilities",
    "Zip",
    "write_columns",
]
