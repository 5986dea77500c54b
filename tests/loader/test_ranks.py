import json
import os
import socket
import subprocess
import sys

import pytest

import pixfeed as pf
from pixfeed._util.threads import usable_cores
from pixfeed.loader.order import ranks
from tests.loader.support import damage, labels_of

RANK_SCRIPT = """
import json, os, sys
import torch, torch.distributed as dist
import pixfeed as pf

dist.init_process_group("gloo")
del os.environ["RANK"], os.environ["WORLD_SIZE"]  # so that only the process group can tell
samples = json.loads(sys.argv[1])
pipe = pf.Pipeline([pf.RandomResizedCrop(8)])
seen = {}
try:
    pf.Loader(samples, pipe, batch_size=2)
except ValueError as error:
    seen["unchosen"] = str(error)
for shard in "pad", "exact", False:
    loader = pf.Loader(samples, pipe, batch_size=2, shard=shard, on_error="skip", to="torch")
    seen[str(shard)] = []
    for _, labels in loader:
        seen[str(shard)] += labels.tolist()
        if shard == "pad":  # hangs or fails unless every rank has a batch of this size
            dist.all_gather([torch.empty_like(labels) for _ in range(2)], labels)
seen["threads"] = loader.threads
with open(f"rank{dist.get_rank()}.json", "w") as file:
    json.dump(seen, file)
dist.destroy_process_group()
"""


@pytest.mark.frameworks
def test_two_processes_under_torchrun(tmp_path, photos):
    damage(photos, 4, 6)
    (tmp_path / "rank.py").write_text(RANK_SCRIPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]}
    command = [sys.executable, *launch, "rank.py", json.dumps(photos)]
    result = subprocess.run(command, cwd=tmp_path, env=loopback, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr

    first, second = (json.loads((tmp_path / f"rank{rank}.json").read_text()) for rank in range(2))
    good = [index for index in range(23) if index not in (4, 6)]
    assert "shard must be chosen" in first["unchosen"]
    assert len(first["pad"]) == len(second["pad"]) == 12
    assert set(first["pad"] + second["pad"]) == set(first["False"]) == set(second["False"]) == set(good)
    assert sorted(first["exact"] + second["exact"]) == good
    assert first["threads"] == max(1, usable_cores() // 2)


def test_a_loader_made_before_the_process_group_follows_torchrun(photos, plain, monkeypatch):
    for name, value in {"RANK": "5", "WORLD_SIZE": "8", "LOCAL_WORLD_SIZE": "4"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(ranks, "usable_cores", lambda: 64)
    with pytest.raises(ValueError, match="shard must be chosen"):
        pf.Loader(photos, plain, batch_size=2)
    loader = pf.Loader(photos, plain, batch_size=2, shard="exact")
    assert (loader.threads, labels_of(loader)) == (16, [10, 11])
    assert labels_of(pf.Loader(photos, plain, batch_size=2, shard="exact", rank=0, world_size=8)) == [0, 1, 16, 17]


@pytest.mark.parametrize("shard", ["pad", "exact", False])
def test_a_single_process_gets_everything(photos, plain, shard):
    assert labels_of(pf.Loader(photos, plain, batch_size=4, shard=shard)) == list(range(23))
