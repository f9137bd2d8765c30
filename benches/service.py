"""The service on the loopback, under load. Needs wrk and curl."""

import re
import socket
import sqlite3
import time
from datetime import datetime
from pathlib import Path
from statistics import median

from common import Bench, Server, Word, data_set, execute, figure, print_table, serve

STORED, STREAMS, UPLOAD = 100_000, 500, 5 * 10**9


def peak_mb(server: Server) -> float:
    return int(Path(f"/proc/{server.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def start_delay(server: Server, job: object) -> float:
    """From the job's being stored, which is before its 202, to its start."""
    ended = server.call("/v1/jobs?wait=60", job)
    time.sleep(0.05)
    return (datetime.fromisoformat(ended["started_at"]) - datetime.fromisoformat(ended["created_at"])).total_seconds()


def multiply(database: Path) -> None:
    """Copies of a finished job's row."""
    with sqlite3.connect(database) as connection:
        columns = ", ".join(row[1] for row in connection.execute("PRAGMA table_info(tasks)") if row[1] != "id")
        one = f"SELECT ?, {columns} FROM tasks WHERE role = 'job' LIMIT 1"
        ids = ((f"00000000-0000-7000-8000-{number:012x}",) for number in range(STORED))
        connection.executemany(f"INSERT INTO tasks (id, {columns}) {one}", ids)
    connection.close()


def poll(server: Server, job: str, *flags: Word) -> str:
    header, address = f"Authorization: Bearer {server.token}", f"{server.address}/v1/jobs/{job}"
    output = execute("wrk", "-t1", "-c32", "-d5s", "--latency", *flags, "-H", header, address).output
    found = re.search(r"\n\s+99%\s+(\S+).*Requests/sec:\s+(\d+)", output, re.DOTALL)
    if not found or "Non-2xx" in output:
        raise RuntimeError(output)
    return f"{int(found[2]):,} a second, p99 {found[1]}"


def open_stream(server: Server, job: str) -> socket.socket:
    stream = socket.create_connection(("127.0.0.1", int(server.address.rsplit(":")[-1])), timeout=30)
    stream.sendall(
        f"GET /v1/jobs/{job}/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.token}\r\n\r\n".encode()
    )
    return stream


def hears(stream: socket.socket, word: bytes) -> bool:
    with stream, stream.makefile("rb") as lines:
        return any(word in line for line in lines)


def service(bench: Bench) -> None:
    folder = bench.scratch / "data"
    rows: list[list[Word]] = []
    with serve(folder) as server:
        small, large = server.upload(data_set("blakeley2015")), server.upload(data_set("zheng2017"))
        quick = {"kind": "cluster", "dataset": small}
        server.call("/v1/jobs?wait=60", quick)
    multiply(folder / "coterie.sqlite")
    with serve(folder, "--rate-limit", 10**6) as server:
        delays = [1000 * start_delay(server, quick) for _ in range(21)]
        rows.append(
            ["From 202 to a job's start, idle", f"median {figure(median(delays))} ms, most {figure(max(delays))} ms"]
        )
        slow = {"kind": "cluster", "dataset": large, "method": "all", "k": 30, "starts": 5000}
        jobs = [server.call("/v1/jobs", slow)["id"] for _ in range(6)]
        time.sleep(1)
        script = bench.scratch / "any.lua"
        path = f'string.format("/v1/jobs/00000000-0000-7000-8000-%012x", math.random({STORED}) - 1)'
        script.write_text(f"request = function() return wrk.format(nil, {path}) end")
        rows.append(["Polls of stored jobs at random, workers busy", poll(server, "", "-s", script)])
        for title, job in [("a running", jobs[0]), ("a queued", jobs[-1])]:
            rows.append([f"Polls of {title} job, workers busy", poll(server, job)])
        streams = [open_stream(server, jobs[0]) for _ in range(STREAMS)]
        rows.append([f"Polls at random, with {STREAMS} event streams open", poll(server, "", "-s", script)])
        for job in reversed(jobs):
            server.call(f"/v1/jobs/{job}/cancel", {})
        rows.append(["Streams that heard the job's end", sum(hears(stream, b"cancelled") for stream in streams)])
    with serve(bench.scratch / "empty") as server, (bench.scratch / "zeros").open("wb") as zeros:
        zeros.truncate(UPLOAD)
        started = time.perf_counter()
        server.form("/v1/datasets", f"matrix=@{zeros.name}")["id"]
        rows.append(
            ["A 5 GB upload", f"{figure(time.perf_counter() - started)} s, server peak {peak_mb(server):.0f} MB"]
        )
    print_table("service", ["Measure", "Result"], rows)


if __name__ == "__main__":
    Bench(__doc__).make(service)
