"""What a script may know and do: it calls the box's tools and reads their results, as a model does."""

from collections.abc import Callable

from hil.hosts import Json

# Only a failure waits this long, so it is sized for an emulator on a busy machine.
WAIT_SECONDS = 240

CallTool = Callable[[str, Json], Json]


class Agent:
    """No call is repeated, so whatever the box refuses or misreads fails the script."""

    def __init__(self, call_tool: CallTool) -> None:
        self._call_tool = call_tool
        self.observation: Json = {}

    @property
    def text(self) -> str:
        return "\n".join(phrase["text"] for phrase in self.observation.get("phrases", []))

    def look(self) -> None:
        self._call("eyes_screen", depth="ocr")

    def wait_for(self, text: str) -> None:
        assert self._call("wait_for", text=text, seconds=WAIT_SECONDS)["met"], f"no {text!r} in:\n{self.text}"

    def press(self, *keys: str) -> None:
        self._act("keyboard_press", keys=keys)

    def press_until(self, key: str, text: str) -> None:
        assert self._act("press_until", key=key, text=text, seconds=WAIT_SECONDS)["met"], self.text

    def select(self, item: str) -> None:
        result = self._act("select_item", text=item)
        assert result["met"], result["problem"]

    def choose(self, item: str) -> None:
        self.select(item)
        self.press("enter")

    def type(self, text: str) -> None:
        self._act("keyboard_type", text=text)

    def point(self, action: str, text: str, **arguments: object) -> None:
        self._act("pointer", action=action, text=text, **arguments)

    def _act(self, tool: str, **arguments: object) -> Json:
        return self._call(tool, observation_id=self.observation["observation_id"], **arguments)

    def _call(self, tool: str, **arguments: object) -> Json:
        result = self._call_tool(tool, arguments)
        print(tool, arguments, "gave", result)
        assert "error" not in result, f"{tool} {arguments}: {result['error']}"
        self.observation = result.get("then", {}).get("result", result)
        return result


Script = Callable[[Agent], None]
