import sys
from pathlib import Path

from parambudget.data.prepared import map_prepared, prepare, validation_rows
from parambudget.planning.plan import StudyPlan
from parambudget.system.errors import as_job

with as_job():
    plan = StudyPlan.read(Path(sys.argv[1]))
    for folder, source in plan.to_prepare().items():
        prepare(source, folder)
        # A split that cannot be made is refused here, before anything is trained.
        sources = plan.data_by_identity.values()
        if copied := [each for each in sources if each.is_copied and each.origin == source.origin]:
            loaded = map_prepared(folder)
            for each in copied:
                validation_rows(each, loaded)
