import json

import pytest

import mxjax as mx
from mxjax import profiler


def test_the_trace_has_kernels_and_the_programs_own_events(tmp_path):
    x = mx.nd.ones((64, 64))
    mx.nd.dot(x, x).wait_to_read()
    domain = profiler.Domain("mine")
    task, counter = domain.new_task("step"), domain.new_counter("items", 1000)
    profiler.set_config(filename=tmp_path / "trace.json", aggregate_stats=True)
    profiler.set_state("run")
    task.start()
    mx.nd.dot(x, x).wait_to_read()
    task.stop()
    profiler.pause()
    counter += 1000
    profiler.resume()
    counter += 1000
    domain.new_marker("end").mark()
    profiler.dump()
    summary = json.loads(profiler.dumps(format="json"))["Time"]
    assert summary["mine"]["items"] == dict(Count=1, Total=3, Min=3, Max=3, Avg=3)
    assert summary["operator"] and summary["mine"]["step"]["Count"] == 1
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "mine"] == ["step", "items", "end"]
    assert "step" in profiler.dumps(reset=True) and "step" not in profiler.dumps()


def test_an_unknown_option_is_refused():
    with pytest.raises(mx.MXNetError, match="no option profile_disk"):
        profiler.set_config(profile_disk=True)


def test_a_graph_that_runs_in_numpy_shows_its_nodes_by_name(tmp_path):
    model = mx.load(mx.demo.PREFIX, outputs="relu1")
    profiler.set_config(filename=tmp_path / "trace.json")
    profiler.set_state("run")
    with mx.execution("interpreted"):
        model(mx.demo.samples().data)
    profiler.dump()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "node"][-3:] == ["conv1", "bn1", "relu1"]
