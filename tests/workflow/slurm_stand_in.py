"""SLURM's commands, as far as the executor plugin uses them. The first argument names one.

All state lies in the folder $STAND_IN_SLURM. Its site.json describes the cluster, and gives the
first jobs a fate: "held" until the file `release` exists, or a state to be killed with once the
job's output holds the text `kill_at`. A job in the state "forgotten" is listed no more, and on a
forgetful site, no job is once it has ended.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

HOME = Path(os.environ["STAND_IN_SLURM"])
SITE = json.loads((HOME / "site.json").read_text())
PATIENCE_SECONDS = 300
ACTIVE = {"PENDING", "RUNNING"}


def sbatch(arguments):
    parser = argparse.ArgumentParser("sbatch", allow_abbrev=False)
    for flag in ("--parsable", "--no-requeue"):
        parser.add_argument(flag, action="store_true")
    for option in ("job-name", "output", "export", "comment", "gpus", "gres"):
        parser.add_argument(f"--{option}")
    for option in ("--mem", "--ntasks", "--cpus-per-task"):
        parser.add_argument(option, type=int)
    parser.add_argument("-t", dest="minutes", type=int)
    for short, name in {"A": "account", "p": "partition", "C": "constraint", "D": "chdir"}.items():
        parser.add_argument(f"-{short}", dest=name)
    parser.add_argument("script", type=Path)
    request = vars(parser.parse_args(arguments))
    request["script"] = request["script"].read_text()
    request["conf"] = os.getenv("SLURM_CONF")
    with (HOME / "attempts").open("a") as attempts:
        attempts.write(f"{request['job_name']}\n")
    if (HOME / "full").exists():
        sys.exit("sbatch: error: QOSGrpSubmitJobsLimit")
    if request["partition"] not in ("cpu", "gpu"):
        sys.exit("sbatch: error: invalid partition specified")

    for number in count(1):
        with suppress(FileExistsError):
            (HOME / f"job{number}").mkdir()
            break
    record(number, "request.json", json.dumps(request))
    record(number, "state", "PENDING")
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen([sys.executable, __file__, "node", str(number)], process_group=0, **quiet)
    print(number)


def node(arguments):
    """Not a command of SLURM's: this runs one job."""
    number = int(arguments[0])
    request = json.loads((HOME / f"job{number}/request.json").read_text())
    fate = dict(enumerate(SITE["fates"], start=1)).get(number)
    if fate == "held":
        if not wait_until((HOME / "release").exists):
            return
        fate = None
    if not Path(request["output"]).parent.is_dir():
        record(number, "state", "FAILED")  # as SLURM does, without a word
        return
    record(number, "state", "RUNNING")
    log = HOME / f"job{number}/output"
    with log.open("w") as output:
        job = subprocess.Popen(
            ["sh", "-c", request["script"]],
            cwd=request["chdir"],
            env=os.environ | {"SLURM_JOB_ID": str(number)},
            stdout=output,
            stderr=output,
            process_group=0,
        )
    wait_until(lambda: job.poll() is not None or (fate and SITE["kill_at"] in log.read_text()))
    if job.poll() is None:
        os.killpg(job.pid, signal.SIGKILL)
    status = job.wait()
    record(number, "state", fate or ("FAILED" if status else "COMPLETED"))


def srun(arguments):
    step = {"options": arguments[:-2], "conf": os.environ.get("SLURM_CONF")}
    record(os.environ["SLURM_JOB_ID"], "step.json", json.dumps(step))
    os.execvp(arguments[-2], arguments[-2:])


def squeue(arguments):
    for number, state in states(arguments):
        if state != "forgotten" and (state in ACTIVE or not SITE["forgetful"]):
            print(f"{number}|{state}")


def sacct(_):
    require_accounting()


def sacctmgr(_):
    require_accounting()
    print("2024-123")


def sshare(_):
    require_accounting()


def sinfo(_):
    print("PARTITION\ncpu*\ngpu")


def scontrol(_):
    print(f"MaxArraySize = 1001\nMinJobAge = {2 if SITE['forgetful'] else 300} sec")


def states(arguments):
    name = arguments[arguments.index("--name") + 1]

    def now():
        jobs = (path.parent for path in HOME.glob("job*/state"))
        ours = (job for job in jobs if name in (job / "request.json").read_text())
        return [(job.name.removeprefix("job"), (job / "state").read_text()) for job in ours]

    # Answers late, since the plugin sleeps 10 s longer whenever no job has ended.
    wait_until(lambda: not ACTIVE & {state for _, state in now()}, seconds=SITE["answer_within"])
    return now()


def require_accounting():
    if not SITE["accounting"]:
        sys.exit("Slurm accounting storage is disabled")


def record(number, name, text):
    draft = HOME / f"job{number}/draft"
    draft.write_text(text)
    draft.replace(draft.with_name(name))


def wait_until(condition, seconds=PATIENCE_SECONDS):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2:])
