"""The contest as it is graded, where private/ has other test inputs than the students saw."""

import os

from ioai_core.jobs.workplace import copy_files
from ioai_core.referee.contest import Contest
from ioai_core.sandbox.client import folder_of


def with_hidden_inputs(public: Contest) -> Contest:
    files = {path.name: path for path in public.folder.iterdir() if path != public.sample}
    folder = folder_of(public.plugin)
    copy_files(files | public.hidden_inputs, folder, may_link=os.name == "posix")
    return Contest(public.plugin, folder)
