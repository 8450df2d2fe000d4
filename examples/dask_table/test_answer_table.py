import subprocess
import sys
from pathlib import Path

import pandas as pd


def test_a_partitioned_table_is_answered_on_a_cluster_and_a_bad_row_is_named(tmp_path):
    years = [str(year) for year in range(1900, 1912)]
    table = pd.DataFrame({"question": "When did it open?", "context": [f"It opened in {year}." for year in years]})
    table["year"], table.loc[5, "context"] = years, None
    (tmp_path / "in").mkdir()
    for part in range(3):
        table[4 * part : 4 * part + 4].to_parquet(tmp_path / "in" / f"part{part}.parquet")
    script = Path(__file__).with_name("answer_table.py")
    subprocess.run([sys.executable, script, tmp_path / "in", tmp_path / "out"], check=True, timeout=180)
    answered = pd.read_parquet(tmp_path / "out").set_index("year")
    assert answered["predicted_answer"].to_dict() == {year: year for year in years} | {"1905": ""}
    assert answered["error"].dropna().to_dict() == {"1905": "'context' is missing"}
