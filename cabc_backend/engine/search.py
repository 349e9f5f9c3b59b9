"""Finding the best cuts of many nodes at once.

Each (node, feature) pair takes one vector lane. Its rows are tallied by slot and class, which needs no
sorting, and then one pass over the slots weighs every cut of 16 pairs without a branch. Regression tallies two
numbers per slot, the weight and the weighted target, and weighs them as it would two classes.
"""

import numpy as np
from numba import float32, int32, uint64

from cabc_backend.engine.bootstrap import class_of, draw, row_of, weight_of
from cabc_backend.engine.compile import by_kind, inlined, keep_rolled, step
from cabc_backend.engine.lanes import LANES, load, spread, store, to_float, where
from cabc_backend.engine.slots import Matrix
from cabc_backend.engine.workspace import Scratch

# The columns of Scratch.queue. FORCED is 0, or one more than the only feature to try.
NODE, START, STOP, TREE, DEPTH, FORCED = range(6)


@step
def search(matrix: Matrix, columns: np.ndarray, first: int, last: int, tries: int, seed: int, scratch: Scratch) -> None:
    """Draw `tries` features for each node in `queue[first:last]`, and fill in scores, cuts and drawn."""
    queue, deck, drawn, entries, cells = (
        scratch.queue,
        scratch.deck,
        scratch.drawn,
        scratch.entries,
        scratch.cells,
    )
    slots, y, stride = matrix.slots, matrix.y, uint64(len(cells) // max(2, matrix.n_classes))
    block, lane, n_slots, oldest = uint64(0), uint64(0), uint64(0), uint64(first)  # the block's first node
    for waiting in range(uint64(first), uint64(last)):
        start, stop, forced = (
            uint64(queue[waiting, START]),
            uint64(queue[waiting, STOP]),
            queue[waiting, FORCED],
        )
        done, origin = uint64(0), y[row_of(entries[start])]
        while done < uint64(tries):
            # Three features share one pass over the rows where they can.
            width = uint64(3 if done + uint64(3) <= uint64(tries) and lane + uint64(3) <= uint64(LANES) else 1)
            for offset in range(width):
                keep_rolled()
                place = done + offset
                other = place + draw(seed, waiting * uint64(tries) + place, uint64(len(columns)) - place)
                deck[place], deck[other] = deck[other], deck[place]
                feature = uint64(forced - 1 if forced else deck[place])
                drawn[block, lane + offset] = feature
                n_slots = max(n_slots, uint64(matrix.n_slots[columns[feature]]))
            a = columns[drawn[block, lane]]
            if width == uint64(3):
                b, c = columns[drawn[block, lane + uint64(1)]], columns[drawn[block, lane + uint64(2)]]
                for place in range(start, stop):
                    keep_rolled()
                    entry = entries[place]
                    row = row_of(entry)
                    target = y[row] - origin
                    _tally(cells, slots[a, row] * uint64(LANES) + lane, stride, entry, target)
                    _tally(cells, slots[b, row] * uint64(LANES) + lane + uint64(1), stride, entry, target)
                    _tally(cells, slots[c, row] * uint64(LANES) + lane + uint64(2), stride, entry, target)
            else:
                for place in range(start, stop):
                    keep_rolled()
                    entry = entries[place]
                    row = row_of(entry)
                    _tally(cells, slots[a, row] * uint64(LANES) + lane, stride, entry, y[row] - origin)
            done, lane = done + width, lane + width
            if lane == uint64(LANES) or (done == uint64(tries) and waiting + uint64(1) == uint64(last)):
                _weigh(cells, scratch, n_slots, block, oldest, waiting + uint64(1))
                block, lane, n_slots = block + uint64(1), uint64(0), uint64(0)
                oldest = waiting + uint64(done == uint64(tries))


def _tally_class(cells: np.ndarray, cell: int, stride: int, entry: int, target: float) -> None:
    cells[class_of(entry) * stride + cell] += int32(weight_of(entry))


def _tally_target(cells: np.ndarray, cell: int, stride: int, entry: int, target: float) -> None:
    """`target` is measured from that of one of the node's rows, which keeps the sums small and so precise."""
    weight = float32(weight_of(entry))
    cells[cell] += weight
    cells[stride + cell] += weight * target


def _weigh_classes(cells: np.ndarray, scratch: Scratch, n_slots: int, block: int, first: int, last: int) -> None:
    n_classes = scratch.classes.shape[1]
    if n_classes == 2:
        _weigh_two_tallies(scratch, n_slots, block)
    else:
        present = scratch.classes[1, : _list_classes(scratch, first, last)]
        _weigh_many_classes(scratch, n_slots, n_classes, present, block)


def _weigh_targets(cells: np.ndarray, scratch: Scratch, n_slots: int, block: int, first: int, last: int) -> None:
    _weigh_two_tallies(scratch, n_slots, block)


_tally = by_kind(_tally_class, _tally_target)
_weigh = by_kind(_weigh_classes, _weigh_targets)
_weight_in = by_kind(lambda table, a, b: a + b, lambda table, a, b: a)


@inlined
def _list_classes(scratch: Scratch, first: int, last: int) -> int:
    """List the classes of `queue[first:last]` in `classes[1]` and count them. Small nodes hold few of many."""
    seen, present, count = scratch.classes[0], scratch.classes[1], 0
    for waiting in range(first, last):
        for place in range(uint64(scratch.queue[waiting, START]), uint64(scratch.queue[waiting, STOP])):
            seen[class_of(scratch.entries[place])] = 1
    for label in range(len(seen)):
        present[count] = label
        count, seen[label] = count + seen[label], 0
    return count


# With class weights T_k in a node and L_k left of a cut, and T, L and R their totals, the weighted Gini
# impurity falls by sum_k (L_k T - T_k L)^2 / (L R T). A cut with an empty side gives 0 / 0 and so never wins.
# A lane with no cut at all keeps a negative score. With sums of the target in place of one class's weights, that
# class's term is the fall in squared error.


@inlined
def _weigh_two_tallies(scratch: Scratch, n_slots: int, block: int) -> None:
    table, zero, one = scratch.table, spread(scratch.table.dtype.type(0)), spread(int32(1))
    count_a = count_b = zero
    second = len(table) // 2
    for slot in range(n_slots):
        count_a, count_b = count_a + load(table, slot), count_b + load(table, second + slot)
    total_a, total_b = to_float(count_a), to_float(count_b)
    total = _weight_in(table, total_a, total_b)

    best = spread(float32(-1))
    count_a = count_b = zero
    cut = best_cut = spread(int32(0))
    for slot in range(n_slots):
        count_a, count_b = count_a + load(table, slot), count_b + load(table, second + slot)
        store(table, slot, zero)
        store(table, second + slot, zero)
        left_a, left_b = to_float(count_a), to_float(count_b)
        left, excess = _weight_in(table, left_a, left_b), left_a * total_b - left_b * total_a
        score = excess * excess / (left * (total - left))
        best_cut = where(score > best, cut, best_cut)
        best = where(score > best, score, best)
        cut = cut + one
    store(scratch.scores, block, (best + best) / total)
    store(scratch.cuts, block, best_cut)


@inlined
def _weigh_many_classes(scratch: Scratch, n_slots: int, n_classes: int, present: np.ndarray, block: int) -> None:
    table, lefts, squares, zero, one = scratch.table, scratch.lefts, scratch.squares, spread(int32(0)), spread(int32(1))
    height, end = len(table) // n_classes, np.int64(n_slots)
    for slot in range(end):
        store(lefts, slot, to_float(zero))
        store(squares, slot, to_float(zero))
    for label in present:
        running = zero
        for slot in range(end):
            running = running + load(table, label * height + slot)
            store(table, label * height + slot, running)
            store(lefts, slot, load(lefts, slot) + to_float(running))
    total = load(lefts, end - 1)
    for label in present:
        class_total = to_float(load(table, label * height + end - 1))
        for slot in range(end):
            excess = to_float(load(table, label * height + slot)) * total - class_total * load(lefts, slot)
            store(squares, slot, load(squares, slot) + excess * excess)
            store(table, label * height + slot, zero)

    best, cut, best_cut = spread(float32(-1)), zero, zero
    for slot in range(end):
        score = load(squares, slot) / (load(lefts, slot) * (total - load(lefts, slot)))
        best_cut = where(score > best, cut, best_cut)
        best = where(score > best, score, best)
        cut = cut + one
    store(scratch.scores, block, best / total)
    store(scratch.cuts, block, best_cut)
