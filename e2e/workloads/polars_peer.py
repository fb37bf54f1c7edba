"""Polars' streaming engine as a peer: polars_peer.py FORMAT INPUT QUERY."""

import sys
from pathlib import Path

import polars as pl  # type: ignore[import-not-found]

COLUMNS = {
    "id": pl.Int64,
    "customer": pl.Int32,
    "email": pl.String,
    "country": pl.String,
    "status": pl.String,
    "quantity": pl.Int32,
    "price": pl.Decimal(10, 2),
    "weight": pl.Float64,
    "gift": pl.Boolean,
    "due": pl.String,
    "placed": pl.String,
    "note": pl.String,
}


def main(file_format: str, folder: str, query: str) -> None:
    Path("out").mkdir()
    if file_format == "parquet":
        rows = pl.scan_parquet(f"{folder}/*")
        rows.sink_csv("out/all.csv", include_header=False, maintain_order=False)
        return
    if file_format == "csv":
        orders = pl.scan_csv(f"{folder}/*", schema=COLUMNS, has_header=False)
    else:
        # It reads no JSON number as a decimal.
        orders = pl.scan_ndjson(f"{folder}/*", schema=COLUMNS | {"price": pl.Float64})
        orders = orders.with_columns(pl.col("price").cast(COLUMNS["price"]))
    # Its readers guess the layout of each time, which takes several times as long as this.
    orders = orders.with_columns(
        pl.col("due").str.to_date("%Y-%m-%d"),
        pl.col("placed").str.to_datetime("%Y-%m-%d %H:%M:%S", cache=False),
    )
    kept = pl.SQLContext(orders=orders).execute(query)
    kept.sink_parquet("out/all.parquet", compression="snappy", maintain_order=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
