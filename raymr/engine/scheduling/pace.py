"""Whether Ray would pay, judged by the tasks that have run in this process."""

from raymr.engine.process import this_process
from raymr.engine.stats import Stage

# What a run loses by starting a private Ray and its actors, though it goes on working meanwhile.
START_SECONDS = 3.0
# What a task costs on Ray beyond its own work.
TASK_SECONDS = 0.003
# Less work than this says too little about the rest of a stage, as caches are still cold.
SAMPLE_SECONDS = 0.2


class Pace:
    """Ray pays once the time that it would have saved, and will save, outweighs its start.

    Only the stage in hand can be foreseen. For rounds and loops, whose end nobody knows, the time
    lost so far stands for the time to come, and so it is summed over all the runs of a process.
    """

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._stage = Stage("", 0)
        self._seconds = 0.0  # of that stage's finished tasks
        self._finished = 0

    def add(self, stage: Stage, seconds: float) -> None:
        """A task of this stage has finished."""
        self._follow(stage)
        self._seconds += seconds
        self._finished += 1
        forgone = this_process.seconds_forgone + self._saving(seconds)
        this_process.seconds_forgone = max(0, forgone)

    def pays(self, stage: Stage, seconds: float) -> bool:
        """While a task of this stage has been at work for so long."""
        self._follow(stage)
        saving = this_process.seconds_forgone + self._saving(seconds)
        if self._seconds + seconds >= SAMPLE_SECONDS:
            mean = (self._seconds + seconds) / (self._finished + 1)
            saving += self._saving(mean) * max(0, stage.tasks - stage.done - 1)
        return saving > START_SECONDS

    def _follow(self, stage: Stage) -> None:
        if stage is not self._stage:
            self._stage = stage
            self._seconds = self._finished = 0

    def _saving(self, seconds: float) -> float:
        """For one task. Only the other tasks of its stage could have run beside it."""
        at_once = max(1, min(self._workers, self._stage.tasks))
        return seconds * (1 - 1 / at_once) - TASK_SECONDS
