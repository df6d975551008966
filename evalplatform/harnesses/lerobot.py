"""LeRobot's `eval_info.json`."""

from evalplatform.harnesses.log import Log, episode_table, well_formed
from evalplatform.harnesses.measures import USUAL_VALUES
from evalplatform.inputs.documents import parse_json
from evalplatform.inputs.sources import SourceFile

_ONE_TASK = (
    "this older layout names no task, so all its episodes are one task. If each seed is an "
    'independent unit, set task = "seed" under [columns]'
)


def read_lerobot(file: SourceFile) -> Log:
    info = parse_json(file.read_text(), file.name)
    with well_formed(file, "a LeRobot eval_info.json"):
        if "per_task" in info:
            rows = [
                {"task": f"{task['task_group']}/{task['task_id']}", "episode": index}
                | {"success": success, "task_group": task["task_group"], "task_id": task["task_id"]}
                for task in info["per_task"]
                for index, success in enumerate(task["metrics"]["successes"])
            ]
            idle = sum(not task["metrics"]["successes"] for task in info["per_task"])
            notes = [f"tasks that list no episode: {idle:,}"] * bool(idle)
        else:
            rows = [
                {"task": "task", "episode": episode.get("episode_ix", index)}
                | {"success": episode["success"], "seed": episode.get("seed")}
                for index, episode in enumerate(info["per_episode"])
            ]
            notes = [_ONE_TASK]
    return Log("lerobot", episode_table(file, rows, notes), {"success": USUAL_VALUES})
