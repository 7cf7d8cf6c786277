"""A crowd of bots that makes an exact number of calls."""

from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import count
from random import Random

from trial_site.rehearsal.bots.board import Board, Journal
from trial_site.rehearsal.bots.bot import Bot


def run_crowd(board: Board, parallel: int) -> Journal:
    """When a bot finishes or leaves, a new one takes its seat."""
    numbers = count()

    def fill_seat() -> None:
        while board.claim():
            Bot(board, Random(f"{board.brief.seed}/{next(numbers)}")).work()

    with ThreadPoolExecutor(parallel) as pool:
        seats = [pool.submit(fill_seat) for _ in range(parallel)]
        try:
            wait(seats, return_when=FIRST_EXCEPTION)
        finally:
            board.stopping.set()
    for seat in seats:
        seat.result()
    return board.journal
