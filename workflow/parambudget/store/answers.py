"""A study's answer as it is shown at the end of a command, and by `Results` in a notebook."""

from dataclasses import dataclass
from typing import Self

from parambudget.system.files import JsonRecord, file_checksum
from parambudget.system.layout import StudyFolder


@dataclass(frozen=True)
class Answer(JsonRecord):
    text: str
    html: str
    made_from: list[str]  # the checksums of the tables

    @classmethod
    def of(cls, folder: StudyFolder) -> Self | None:
        """None if the folder has no answer, or its tables have been made again without one."""
        try:
            answer = cls.read(folder.answer)
            return answer if answer.made_from == table_checksums(folder) else None
        except (FileNotFoundError, ValueError):
            return None


def table_checksums(folder: StudyFolder) -> list[str]:
    return [file_checksum(folder.table(name)) for name in ("runs", "comparisons")]
