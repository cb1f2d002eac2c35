"""Each scenario's script, through a task and through MCP."""

from agent import Agent
from callers import mcp_tools, run_task, scripted_host


def test_through_a_task(scenario, vm, serve):
    with scripted_host(scenario.script) as host:
        task = run_task(serve(vm, f'control.layout = "{scenario.layout}"\nmodel.url = "{host}"'), scenario.goal)
        assert task.state == "completed", task.result
    scenario.check(vm)
    assert len(task.confirmations) == scenario.confirmations, task.confirmations


def test_through_mcp(scenario, vm, serve):
    with mcp_tools(serve(vm, f'control.layout = "{scenario.layout}"')) as call_tool:
        scenario.script(Agent(call_tool))
    scenario.check(vm)
