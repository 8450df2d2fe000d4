import json
import os
import socket
import subprocess
import sys

import psutil
import pytest
from samples import config_file, start, wait_for, write_lines

import mc_plugins
from mc_plugins import testing
from mc_plugins.data.readers.labelled import read_dataset
from mc_plugins.training.processes import launcher


def epochs(run):
    return [json.loads(path.read_text()) for path in sorted(run.glob("metrics_epoch_*.json"))]


def first_questions(path, count):
    examples = read_dataset(testing.TINY_DATA).examples[:count]
    return write_lines(
        path, [{"question": e.question, "context": e.context, "answer": e.answers[0].text} for e in examples]
    )


@pytest.mark.parametrize("dev_questions", [5, 1])
def test_two_workers_match_one(tmp_path, dev_questions):
    # One pass with attention over the episode leaves the memory's GRU without a gradient. The last batch has one row.
    memory = {"type": "episodic_memory", "readout": "attention_mix"}
    changes = {
        "train_data_path": first_questions(tmp_path / "train.jsonl", 7),
        "validation_data_path": first_questions(tmp_path / "dev.jsonl", dev_questions),
        "model.interaction": memory,
        "data_loader.batch_size": 2,
        "trainer": {"patience": 1, "num_epochs": 3, "optimizer": {"type": "sgd", "lr": 0.1}},
    }
    config = config_file(tmp_path, changes, dropout=False)
    together = start("train", config, "-s", tmp_path / "two", "--workers", 2, "--device", "cpu")
    mc_plugins.train(config, tmp_path / "one", device="cpu")
    out, err = together.communicate(timeout=120)
    assert together.returncode == 0, err
    for one, two in zip(epochs(tmp_path / "one"), epochs(tmp_path / "two"), strict=True):
        assert two["training_loss"] == pytest.approx(one["training_loss"], rel=1e-5)
        assert (two["validation_f1"], two["validation_total"]) == (one["validation_f1"], dev_questions)
    assert json.loads(out)["best_validation_f1"] == mc_plugins.evaluate(tmp_path / "two", tmp_path / "dev.jsonl")["f1"]


@pytest.mark.parametrize("victim", ["worker", "launcher"])
def test_a_kill_ends_all_workers_and_the_run_recovers_with_another_number(tmp_path, victim):
    run, config = tmp_path / "run", config_file(tmp_path, {"trainer.num_epochs": 12})
    parent = start("train", config, "-s", run, "--workers", 2, "--device", "cpu")
    wait_for((run / "metrics_epoch_1.json").exists)
    workers = psutil.Process(parent.pid).children()
    (parent if victim == "launcher" else workers[1]).kill()
    _, err = parent.communicate(timeout=20)  # The pipes close only when every worker has gone.
    assert (len(workers), parent.returncode != 0, "Traceback" in err) == (2, True, False)
    assert err.count("error: a worker was killed") == (victim == "worker")
    assert mc_plugins.train(config, run, recover=True, device="cpu")["training_epochs"] == 12


def test_a_mistake_that_every_worker_meets_is_one_message(tmp_path):
    parent = start(
        "train", config_file(tmp_path, {"train_data_path": "gone.json"}), "-s", tmp_path / "run", "--workers", 2
    )
    assert parent.communicate(timeout=120) == ("", "error: gone.json: no such file\n")
    assert parent.returncode == 1


@pytest.mark.skipif(sys.platform != "linux", reason="one worker is the default elsewhere")
def test_two_workers_are_the_default_only_for_large_data_and_a_recurrent_model(tmp_path, monkeypatch):
    (large := tmp_path / "large.json").write_bytes(bytes(5_000_000))
    config = {"train_data_path": str(large)}
    monkeypatch.setattr(launcher, "usable_cores", lambda: 2)
    assert launcher.default_workers(config, "cpu") == 1  # The tests set the number of threads.
    monkeypatch.delenv("OMP_NUM_THREADS")
    others = {"train_data_path": testing.TINY_DATA}, config | {"featurizer": {"type": "transformer"}}
    assert [launcher.default_workers(each, "cpu") for each in (config, *others)] == [2, 1, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="names the loopback interface")
def test_two_nodes_under_torchrun_train_and_recover_without_a_shared_disk(tmp_path):
    config = config_file(tmp_path, {"trainer.num_epochs": 1})
    for options in ([], ["--recover", "-o", "{'trainer.num_epochs': 2}"]):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        torchrun = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nnodes=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
        ]
        nodes = [
            subprocess.Popen(
                [
                    *torchrun,
                    f"--node-rank={rank}",
                    "-m",
                    "mc_plugins",
                    "train",
                    config,
                    "--serialization-dir",
                    tmp_path / f"node{rank}",
                    "--device",
                    "cpu",
                    *options,
                ],
                env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
            )
            for rank in range(2)
        ]
        assert [node.wait(timeout=180) for node in nodes] == [0, 0]
    assert len(epochs(tmp_path / "node0")) == 2
    assert "recovered at epoch 1" in (tmp_path / "node0" / "out.log").read_text()
    assert not (tmp_path / "node1").exists()


def test_workers_stop_together_when_the_time_is_up(tmp_path):
    process = start("train", config_file(tmp_path), "-s", tmp_path / "run", "--workers", 2, "--max-minutes", 0.001)
    out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out)["finished"]) == (0, False)
    assert "the time is up at epoch 0 (1 of 2), batch 1" in err


@pytest.mark.skipif(os.name != "posix", reason="the stand-in is a shell script")
def test_workers_train_and_stop_behind_a_redirector_and_with_a_space_in_tmpdir(tmp_path):
    """In a Windows environment `python.exe` starts the real interpreter as its child, and passes no signal on."""
    (scratch := tmp_path / "my temp?").mkdir()
    redirector = write_lines(tmp_path / "python", ["#!/bin/sh", f'"{sys.executable}" "$@"', "exit $?"])
    redirector.chmod(0o755)
    program = f"import sys; sys.executable = {str(redirector)!r}; from mc_plugins.cli.main import main; main()"
    options = [
        config_file(tmp_path, {"trainer.num_epochs": 500}),
        "-s",
        tmp_path / "run",
        "--workers",
        "2",
        "--device",
        "cpu",
    ]
    environment = os.environ | {"TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-c", program, "train", *options], env=environment, stderr=subprocess.PIPE
    ) as parent:
        try:
            wait_for((tmp_path / "run" / "metrics_epoch_1.json").exists)
            parent.terminate()
            assert b"stopped by SIGTERM; the run is saved" in parent.communicate(timeout=30)[1]
        finally:
            parent.kill()
    assert parent.returncode == 143


_THREADS_AFTER_LEAVING = """
import pathlib, torch
from mc_plugins.training.processes.workers import join_workers

with join_workers("cpu") as workers:
    torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], 0.1)
    workers.gather("hello")
print([path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the names of threads from /proc")
def test_no_thread_of_the_group_outlives_it(tmp_path):
    """One that frees its last tensor while Python is shutting down aborts the process."""
    group = {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo", launcher.RENDEZVOUS_VARIABLE: str(tmp_path / "meeting")}
    command = [sys.executable, "-c", _THREADS_AFTER_LEAVING]
    workers = [
        subprocess.Popen(command, env=os.environ | group | {"RANK": rank}, stdout=subprocess.PIPE, text=True)
        for rank in "01"
    ]
    for worker in workers:
        threads = worker.communicate(timeout=120)[0]
        assert worker.returncode == 0
        assert "gloo" not in threads
