import os
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import run_python

CAPPED = """
import resource, pixfeed as pf, pyarrow.parquet
pf.Parquet, pf.Shards, pf.Images
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for make, path in (pf.Parquet, "nulls"), (pf.Parquet, "dictionary"), (pf.Shards, "member"), (pf.Images, "{a..z}" * 8):
    try:
        make(path, **({"label": None} if make is pf.Parquet else {}))[0]
    except pf.LimitError:
        print("refused")
"""


def test_inputs_that_expand_are_refused_within_a_cap_on_memory_and_time(tmp_path):
    pq.write_table(pa.table({"image": pa.chunked_array([pa.nulls(2**20, pa.binary())] * 30)}), tmp_path / "nulls")
    repeated = pa.DictionaryArray.from_arrays(np.zeros(20_000, np.int32), [np.random.default_rng(0).bytes(270_000)])
    pq.write_table(pa.table({"image": repeated}), tmp_path / "dictionary", store_schema=False, write_statistics=False)
    member = tarfile.TarInfo("a.jpg")
    member.size = 2**31
    (tmp_path / "member").write_bytes(member.tobuf())
    os.truncate(tmp_path / "member", member.size + 1536)
    # Arrow's own allocator reserves gigabytes of addresses that it does not use.
    result = run_python(CAPPED, cwd=tmp_path, env={**os.environ, "ARROW_DEFAULT_MEMORY_POOL": "system"})
    assert (result.stdout, result.stderr) == ("refused\n" * 4, "")
