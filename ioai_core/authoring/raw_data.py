"""A folder of contest files as a dataset, for `explore`, with no plugin in between."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ioai_core.authoring.attachments import Attachments
from ioai_core.authoring.files import Flags
from ioai_core.authoring.reading import Reading
from ioai_core.authoring.untabled import with_tables
from ioai_core.errors import UsageError
from ioai_core.files.arrays import read_array
from ioai_core.types.dataset import Dataset


@contextlib.contextmanager
def dataset_in(source: Path, flags: Flags) -> Iterator[tuple[Dataset, bool]]:
    """Its public data, and whether its target is a class."""
    with with_tables(source, flags) as tabled:
        reading, arrays = Reading(tabled.folder, tabled.flags), tabled.arrays
        if not reading.targets:
            raise UsageError(f"{source} has no training table. Give --train FILE.")
        inputs = {*reading.train.frame} - {*reading.targets, *reading.id_columns}
        if reading.test is None or inputs.isdisjoint(reading.test.frame):
            # With no test rows of the same kind, the training rows stand in for them.
            reading.test, reading.drop = reading.train, []
            reading.id_columns = [
                name for name in reading.id_columns if name in reading.train.frame
            ]
        dataset = reading.dataset(None, reading.test.path, Attachments.of(reading).columns)
        if arrays and arrays.test:
            dataset = replace(
                dataset, X_train=read_array(arrays.train), X_test=read_array(arrays.test)
            )
        yield dataset, reading.has_classes(reading.labels)
