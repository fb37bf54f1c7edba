# shellcheck shell=bash
# What the benchmarks of jobs share: settings, the input, servers, timing and tables.

# shellcheck source=e2e/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=e2e/lib/tools.sh
source "$ROOT/e2e/lib/tools.sh"
export LC_ALL=C

# shellcheck disable=SC2034 # for the scripts that source this
QUERY="SELECT id, customer, email, UPPER(country) AS country, status, quantity,
  price * quantity AS total, weight * 2 + 1 AS volume, gift, due, placed, note
  FROM orders WHERE quantity > 2 AND status <> 'cancelled'"

# shellcheck disable=SC2034
FIELDS='id = bigint, customer = int, email = string, country = string, status = string, quantity = int,
  price = "decimal(10,2)", weight = double, gift = boolean, due = date, placed = timestamp, note = string'
DUCKDB_VERSION=1.5.1

# begin ROWS: reads the settings, with this default, and moves to a new folder. It sets threads,
# runs, rows, duckdb, input, which is a CSV of orders, and ours, which runs the job named after it
# with these settings.
begin() {
  local number folder
  [[ ${REPORT:-} ]] || die "run this through e2e/bench"
  threads=${BENCH_THREADS:-$(nproc)} runs=${BENCH_RUNS:-3} rows=${BENCH_ROWS:-$1}
  folder=$(absolute "${BENCH_DIR:-$HOME/.cache/seatunnel-operator/bench}")
  for number in "$threads" "$runs" "$rows"; do
    [[ $number =~ ^[1-9][0-9]*$ ]] || die "'$number' is not a whole number above zero"
  done

  settings=(--memory-mib 256 --state-dir state --config)
  # shellcheck disable=SC2034 # for the scripts that source this
  ours=("${SEATUNNEL_BIN:?}" run --threads "$threads" "${settings[@]}")
  conda_install "$HOME/.cache/seatunnel-operator/duckdb" "duckdb-cli=$DUCKDB_VERSION"
  duckdb=("$HOME/.cache/seatunnel-operator/duckdb/bin/duckdb" -init /dev/null -batch -bail -list -noheader)
  [[ -x /usr/bin/time ]] || debian_install time

  # Jobs and queries name only paths within this folder, so that none needs quoting.
  mkdir -p "$folder"
  cd "$(mktemp -d "$folder/run.XXXXXX")" || exit
  trap 'rm -rf "$PWD"' EXIT
  input=../orders-$rows.csv
  [[ -f $input ]] || write_orders
}

write_orders() {
  step "Writing $rows rows of CSV"
  "${duckdb[@]}" <<SQL
CREATE MACRO draw(i, column_number, choices) AS (hash(i * 16 + column_number) % choices)::BIGINT;
COPY (SELECT
  i AS id,
  draw(i, 1, 1000000) AS customer,
  'user' || draw(i, 1, 1000000) || '@example.com' AS email,
  ['de', 'fr', 'jp', 'br', 'us', 'in', 'ng', 'se'][1 + draw(i, 2, 8)] AS country,
  ['new', 'paid', 'shipped', 'returned', 'cancelled'][1 + draw(i, 3, 5)] AS status,
  1 + draw(i, 4, 20) AS quantity,
  draw(i, 5, 100000)::DECIMAL(10, 0) * 0.01 AS price,
  draw(i, 6, 10000000) / 1000 AS weight,
  draw(i, 7, 10) = 0 AS gift,
  DATE '2024-01-01' + draw(i, 8, 730)::INTEGER AS due,
  TIMESTAMP '2023-01-01' + to_seconds(draw(i, 9, 63072000)) AS placed,
  CASE draw(i, 10, 10)
    WHEN 0 THEN NULL
    WHEN 1 THEN 'ring twice, then leave it at gate ' || draw(i, 11, 100000)
    WHEN 2 THEN 'the label says "fragile"' || chr(10) || 'Zürich depot ' || draw(i, 11, 100000)
    ELSE 'parcel ' || md5(i::VARCHAR) || ' by post'
  END AS note
FROM range($rows) AS numbers(i)) TO 'orders.csv' (HEADER);
SQL
  mv orders.csv "$input"
}

# serve VARIABLE KIND [NAME=VALUE]...: starts a test server, and puts its port in VARIABLE.
# The server ends with this script, whose descriptor holds its input open.
serve() {
  local program=$CARGO_TARGET_DIR/debug/seatunnel-test-servers holder
  step "Starting $2"
  if [[ ! -x $program ]]; then
    need_rust
    cargo build --manifest-path "$ROOT/Cargo.toml" --locked -p seatunnel-test-servers
  fi
  # shellcheck disable=SC2034 # it only has to stay open
  exec {holder}> >(exec "$program" "${@:2}" >"$1.port")
  wait_for 300 "$2" test -s "$1.port"
  printf -v "$1" %s "$(<"$1.port")"
}

# runs_too NAME: whether BENCH_PEERS lets the program of this name run.
runs_too() { [[ $1 == seatunnel || $1 =~ ${BENCH_PEERS:-.} ]]; }

# measure NAME COMMAND...: adds the wall time, CPU time and peak memory of one run to NAME.runs.
measure() {
  /usr/bin/time -o time -f '%e %U %S %M' "${@:2}" >log 2>&1 || die "$1 failed" "$(tail -n 40 log)"
  awk '{ print $1, $2 + $3, $4 / 1024 }' time >>"$1.runs"
  echo "$1: $(tail -n 1 "$1.runs")" >&2
}

# check NAME DIGEST: fails unless the digest is the expected one. The first one sets that.
check() {
  [[ $2 == "${expected:=$2}" ]] || die "$1 wrote other rows" "expected $expected" "found    $2"
}

# median FILE COLUMN
median() {
  cut -d' ' -f"$2" "$1" | sort -g |
    awk '{ all[NR] = $1 } END { print (all[int((NR + 1) / 2)] + all[int(NR / 2) + 1]) / 2 }'
}

# report TITLE NAME...: adds the medians of each NAME.runs to the table, and removes it.
report() {
  local name title=$1
  for name in "${@:2}"; do
    runs_too "$name" || continue
    printf '| %s | %s | %.1f s | %.1f s | %.0f MiB |\n' "$title" "$name" "$(median "$name.runs" 1)" \
      "$(median "$name.runs" 2)" "$(median "$name.runs" 3)" | tee -a "$REPORT/table" >&2
    rm "$name.runs"
    title=
  done
}

# Adds its input to what is printed below the table.
note() { tee -a "$REPORT/notes" >&2; }
