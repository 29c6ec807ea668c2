"""Jobs that a real SLURM cuts off."""

from concurrent.futures import ThreadPoolExecutor

from tests.workflow.cluster import LoginNode, wait_until
from tests.workflow.project import LONG

ON_THE_CPU = ("--config", "device=cpu")


def test_a_cancelled_job_is_resubmitted_and_resumes(slurm, fresh, undisturbed):
    fresh.write_study(**LONG)
    with ThreadPoolExecutor() as background:
        command = background.submit(
            LoginNode(fresh, slurm.env).run, "tables", "--slurm-keep-successful-logs", *ON_THE_CPU
        )
        wait_until(lambda: slurm.jobs and "epoch 2/" in slurm.job(1).output)
        slurm.call("scancel", "1")
    print(command.result().output, slurm.job(1).output, slurm.job(2).output, slurm.jobs)
    assert fresh.figures() == undisturbed.figures()
