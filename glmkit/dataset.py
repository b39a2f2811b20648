"""All of a call's observations, whether they are in memory or read in batches."""

from dataclasses import dataclass
from operator import attrgetter

from glmkit.data import inputs
from glmkit.data.feeds import Feed
from glmkit.data.sources import Source
from glmkit.errors import InputError, naming_rows
from glmkit.families import Family
from glmkit.layout import Layout
from glmkit.observations import Choices, Observations, divided, observe, observe_batch
from glmkit.solve.problem import Block, Problem, Streamed


@dataclass(eq=False, slots=True)
class Dataset:
    """A problem, and the blocks of observations that it was made from."""

    feed: Feed
    layout: Layout
    problem: Problem
    blocks: Source[Observations]

    @property
    def responses(self) -> "Dataset":
        """The same for tasks that never look at the design, which batches then go without."""
        if (batched := self.feed.batched) is None:
            return self
        return _of_batches(self.feed, batched.responses, self.layout)

    def whole(self) -> Observations:
        """All the rows as one block."""
        if (batched := self.feed.batched) is None:
            return self.blocks.sample
        if batched.whole is None:
            raise InputError(
                "this needs all the training rows in memory, and they were read in batches. Fit to "
                "a table or an array that is in memory or, for each row's mean, use predict"
            )
        return divided(observe_batch(inputs.read(batched.whole), self.layout))


def gather(feed: Feed, family: Family, choices: Choices) -> Dataset:
    if feed.batched is None:
        observations = observe(feed.sample, family, choices)
        return Dataset(feed, observations.layout, observations.problem, Source(observations))
    with naming_rows(feed.batched.row_name):
        layout = observe(feed.sample, family, choices).layout
    return _of_batches(feed, feed.inputs, layout)


def _of_batches(feed: Feed, source: Source[inputs.Inputs], layout: Layout) -> Dataset:
    assert feed.batched is not None
    blocks, tally = source.map(observe_batch, layout), feed.batched.tally
    problems: Source[Block] = blocks.map(attrgetter("problem"))
    blocks = blocks.map(divided)
    problem = Streamed.of(problems, lambda: tally).over(blocks.map(attrgetter("problem")))
    return Dataset(feed, layout, problem, blocks)
