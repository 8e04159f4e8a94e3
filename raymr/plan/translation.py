"""The rule that finds the functions which run as columns."""

from dataclasses import replace

from raymr.engine.session import current_settings
from raymr.plan.facts import OrderNeed
from raymr.plan.functions import Keep, Reduce, ReduceRows, Steps
from raymr.plan.in_flight import InFlight
from raymr.plan.node import Node, count_readers, rewrite_plan
from raymr.records import translate
from raymr.records.user_code import Translation, UserFunction

AFTER_PYTHON = Translation(obstacle="it follows a function that runs as Python")


def translate_functions(root: Node, need: OrderNeed) -> Node:
    """Making columns of Python objects costs as much as a step, so steps after Python stay so."""
    readers = count_readers(root)

    def translate_node(node: Node, inputs: tuple[Node, ...]) -> Node:
        new = node.over(inputs)
        if isinstance(new, Steps):
            return _translate_steps(new, readers[node.input] == 1 and _yields_objects(new.input))
        if isinstance(new, Keep):
            is_late = readers[node.input] == 1 and _yields_objects(new.input)
            return replace(new, function=_translated(new.function, 1, is_late))
        if isinstance(new, Reduce):
            return replace(
                new,
                reducer=_translated(new.reducer, 2),
                combiner=new.combiner and _translated(new.combiner, 2),
                sort_values=new.sort_values and _translated(new.sort_values, 1),
            )
        return new

    return rewrite_plan(root, translate_node) if current_settings().translate else root


def _yields_objects(node: Node) -> bool:
    if isinstance(node, Steps):
        return not node.steps[-1][1].is_translated
    if isinstance(node, InFlight):
        return True
    return isinstance(node, Reduce | ReduceRows) and not node.reducer.is_translated


def _translate_steps(node: Steps, is_late: bool) -> Steps:
    steps = []
    for verb, function in node.steps:
        function = _translated(function, 1, is_late)
        is_late = not function.is_translated
        steps.append((verb, function))
    return replace(node, steps=tuple(steps))


def _translated(function: UserFunction, arguments: int, is_late: bool = False) -> UserFunction:
    translation = translate.try_function(function.given, arguments)
    is_held_back = is_late and translation.succeeded
    return replace(function, translation=AFTER_PYTHON if is_held_back else translation)
