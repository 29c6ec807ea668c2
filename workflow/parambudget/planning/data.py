"""Finding out what a study's data is, without reading again what has not changed."""

from parambudget.data import idx
from parambudget.data.source import DataSource, folder_source, named_source
from parambudget.layout import CACHE
from parambudget.planning.file_cache import cached
from parambudget.study.model import Study


def find_source(study: Study) -> DataSource:
    if isinstance(study.dataset, str):
        return named_source(study.dataset)
    with cached(idx.content_checksum, CACHE / f"{study.name}.data.json") as checksum:
        return folder_source(study.dataset.path, checksum)
