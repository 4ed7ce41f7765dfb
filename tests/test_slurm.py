"""Against a real one-node Slurm on the loopback address, with accounting off."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests import layouts
from tests.support import boxes_of, lacking, program, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def cluster():
    daemons = [program(name) for name in ("munged", "slurmctld", "slurmd")]
    if os.geteuid():
        lacking("needs root, to start Slurm's daemons")
    host = socket.gethostname().partition(".")[0]
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        Path(folder, "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "SlurmctldPort": free_port(),
            "SlurmdPort": free_port(),
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "SlurmUser": "root",
            "AuthInfo": f"socket={folder}/munge.sock,cred_expire=5",
            "StateSaveLocation": f"{folder}/state",
            "SlurmdSpoolDir": f"{folder}/spool",
            "SlurmctldPidFile": f"{folder}/ctld.pid",
            "SlurmdPidFile": f"{folder}/d.pid",
            "ProctrackType": "proctrack/linuxproc",
            "TaskPlugin": "task/none",
            "MpiDefault": "none",
            "KillWait": 2,
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_CPU",  # or the first shard takes all the memory
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000",
            "PartitionName": "main Nodes=ALL Default=YES State=UP",
        }
        Path(folder, "slurm.conf").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        subprocess.run(["mungekey", "-c", "-k", f"{folder}/key"], check=True)
        munge = ["-F", "-f", f"--socket={folder}/munge.sock", f"--key-file={folder}/key", f"--pid-file={folder}/m.pid"]
        running = []
        try:
            for daemon, arguments in zip(daemons, (munge, ["-D"], ["-D"]), strict=True):
                running.append(
                    subprocess.Popen([daemon, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
                )
                wait_for(Path(folder, "munge.sock").exists)
            wait_for(lambda: slurm("sinfo", "-h", "-o", "%t") == "idle")
            yield
        finally:
            for process in reversed(running):
                process.terminate()
                process.wait()


GATED = (
    "track",
    "--tracker",
    "plugins:Gated",
    "--slurm",
    "--shards",
    2,
    "--partition",
    "main",
    "--time",
    5,
    "--gpus",
    0,
)


def stalled_job():
    """The id of the shard that has the longest clip, once it has stalled and the other has finished."""
    wait_for(lambda: Path("waiting").exists() and len(boxes_of("results")) == 2)
    return slurm("squeue", "-h", "-o", "%F").split()[0] + "_0"


def test_an_array_gives_the_boxes_of_a_local_run(otbrun):
    command = ("track", "--tracker", "sp-bof", "--results", "my results", "--name")
    otbrun(*command, "local")
    assert otbrun(*command, "a_b&<i>50% $(x)", "--slurm", "--shards", 2).stderr.count("finished") == 2
    assert len(boxes_of("my results/local")) == 3
    assert boxes_of("my results/a_b&<i>50% $(x)") == boxes_of("my results/local")


def test_an_array_on_another_benchmark(otbrun):
    layouts.build(Path("data"), "got10k-val")
    Path("results/Still").mkdir(parents=True)  # an empty folder is no bare folder of box files
    otbrun("track", "--tracker", "plugins:Still", "--data", "data", "--slurm", "--shards", 2, "--gpus", 0)
    assert otbrun.scores("--data", "data")["Still"]["ao"] == pytest.approx(1)


def test_a_killed_shard_is_accounted_for_and_the_same_command_completes_it(otbrun):
    with otbrun.start(*GATED) as process:
        slurm("scancel", "--signal=KILL", stalled_job())
        log = process.communicate(timeout=90)[0]
    assert process.returncode == 1
    assert "finished 0 of 1; did not finish east: it was killed" in log
    assert "finished 2 of 2" in log
    Path("open").touch()
    assert "1 tracked, 2 already done" in otbrun(*GATED).stderr


def test_a_pre_empted_shard_is_requeued(otbrun):
    with otbrun.start(*GATED) as process:
        job = stalled_job()
        slurm("scancel", "--signal=USR2", job)
        wait_for(lambda: slurm("squeue", "-h", "-o", "%T", "-j", job) == "PENDING")
        Path("open").touch()
        log = process.communicate(timeout=180)[0]
    assert process.returncode == 0, log
    assert len(boxes_of("results")) == 3


def test_stopping_the_caller_cancels_the_array(otbrun):
    with otbrun.start(*GATED) as process:
        stalled_job()
        process.terminate()
        process.communicate(timeout=30)
    wait_for(lambda: not slurm("squeue", "-h"))


def test_a_shards_step_gets_all_its_cpus(otbrun):
    with otbrun.start(*GATED, "--seq", "east", "--cpus", 2) as process:
        wait_for(Path("waiting").exists)
        step = slurm("scontrol", "show", "step", "--oneliner").splitlines()[-1]
        given_to_srun = psutil.Process(int(Path("waiting").read_text())).environ().get("SRUN_CPUS_PER_TASK")
        Path("open").touch()
        process.communicate(timeout=60)
    assert given_to_srun == "2"  # this cluster binds no task to cores, so the fault itself cannot show here
    assert " CPUs=2 " in step


def test_submission_from_inside_an_allocation(otbrun, monkeypatch):
    """The enclosing job's variables are hidden. SLURM_CONF and the user's defaults for sbatch are kept."""
    allocation = {"SLURM_JOB_ID": "9999", "SLURM_GPUS_PER_TASK": "4", "SLURM_CPU_BIND": "mask_cpu:0xF0"}
    for name, value in (allocation | {"SBATCH_TIMELIMIT": "7"}).items():
        monkeypatch.setenv(name, value)
    with otbrun.start(*GATED, "--seq", "east") as process:
        wait_for(lambda: Path("waiting").exists() or process.poll() is not None)
        assert process.poll() is None, process.stdout.read()
        shard_variables = psutil.Process(int(Path("waiting").read_text())).environ()
        time_limit = slurm("squeue", "-h", "-o", "%l")
        Path("open").touch()
        log = process.communicate(timeout=60)[0]
    assert process.returncode == 0, log
    assert not allocation.items() & shard_variables.items()
    assert time_limit == "7:00"


def test_a_refused_submission_is_one_line(otbrun):
    assert "partition" in otbrun.refuses("track", "--tracker", "sp-bof", "--slurm", "--partition", "absent")


@pytest.mark.parametrize("change", [(), ("--set", "shift=1")])
def test_force_keeps_the_old_tracks_until_a_shard_has_new_ones(otbrun, change):
    command = ("track", "--tracker", "plugins:Signed", "--name", "run", "--seq", "west")
    otbrun(*command)
    before, again = boxes_of("results/run"), (*command, *change, "--force", "--slurm", "--gpus", 0)
    Path("fail").touch()
    assert "finished 0 of 1" in otbrun(*again, status=1).stderr
    assert boxes_of("results/run") == before
    Path("fail").unlink()
    assert "1 tracked" in otbrun(*again).stderr
    assert boxes_of(next(Path("results/.replaced").glob("*/run"))) == before != boxes_of("results/run") != {}
