"""mrjob runs this file again as each task's script, so it imports nothing from bench."""

from collections.abc import Iterable, Iterator

from mrjob.job import MRJob
from mrjob.protocol import TextProtocol


class WordCount(MRJob):
    OUTPUT_PROTOCOL = TextProtocol

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, int]]:
        for word in line.split():
            yield word, 1

    def combiner(self, word: str, counts: Iterable[int]) -> Iterator[tuple[str, int]]:
        yield word, sum(counts)

    def reducer(self, word: str, counts: Iterable[int]) -> Iterator[tuple[str, str]]:
        yield word, str(sum(counts))


def wordcount(path: str, output: str) -> None:
    flags = ["--runner", "local", "--no-conf", "--no-bootstrap-mrjob", "--output-dir", output]
    with WordCount([*flags, path]).make_runner() as runner:
        runner.run()


if __name__ == "__main__":
    WordCount.run()
