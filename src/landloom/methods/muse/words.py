"""From series to words. Every loop runs across a block of samples, so that it is vectorised.

A vocabulary is one channel read through windows of one length. It is a row of integers, so that the
compiled loops and the model file share it as it is.
"""

import numpy as np
from numpy import uint64 as u64

from landloom.core.arrays import Array, compiled
from landloom.methods.lanes import add_lanes

CHANNEL, STEPS, WINDOW, FIRST, LETTERS, SYMBOLS, KIND = range(7)
"""The columns of a vocabulary. CHANNEL is the first row of its series; FIRST is 1 if the mean is removed."""
UNIGRAMS, BIGRAMS, DATED = range(3)
"""A bigram is a word and the one a window before it. A dated word counts only at its own step."""
MOST_LETTERS = 6
MOST_SYMBOLS = 32
BLOCK = 256


@compiled
def fourier(series: Array, window: int, first: int, values: Array) -> None:
    """Fill (letter, position, sample) `values` from (step, sample) series, by a sliding transform.

    The values run: sum, real 1, imaginary 1, real 2 … The sum has no imaginary part to spend a letter on.
    """
    letters, positions, count = values.shape
    real, imaginary = np.empty(count, np.float32), np.empty(count, np.float32)
    for frequency in range((first + 1) // 2, (first + letters) // 2 + 1):
        turn, phase = np.exp(2j * np.pi * frequency / window), 1 + 0j
        real[:], imaginary[:] = 0, 0
        for step in range(window):
            cosine, sine, phase = np.float32(phase.real), np.float32(phase.imag), phase * turn
            for n in range(count):
                real[n] += series[step, n] * cosine
                imaginary[n] -= series[step, n] * sine
        cosine, sine = np.float32(turn.real), np.float32(turn.imag)
        letter = max(2 * frequency - 1, 0) - first
        for position in range(positions):
            for n in range(count):
                values[letter, position, n] = real[n]
            if frequency and letter + 1 < letters:
                for n in range(count):
                    values[letter + 1, position, n] = imaginary[n]
            if position + 1 < positions:
                for n in range(count):
                    moved, across = (
                        real[n] + (series[position + window, n] - series[position, n]),
                        imaginary[n],
                    )
                    real[n], imaginary[n] = moved * cosine - across * sine, moved * sine + across * cosine


@compiled
def spell(values: Array, edges: Array, symbols: int, words: Array) -> None:
    """(position, sample) words: each value's symbol is the number of its letter's edges below it."""
    flat, place, zero = words.ravel(), np.int32(1), np.int32(0)
    flat[:] = 0
    for letter in range(len(values)):
        row = values[letter].ravel()
        for first in range(0, symbols - 1, 3):
            # Three edges to a pass; those past the last are never exceeded.
            a = edges[letter, first]
            b = edges[letter, first + 1] if first + 2 < symbols else np.float32(np.inf)
            c = edges[letter, first + 2] if first + 3 < symbols else np.float32(np.inf)
            for n in range(len(flat)):
                flat[n] += (
                    (place if row[n] > a else zero)
                    + (place if row[n] > b else zero)
                    + (place if row[n] > c else zero)
                )
        place = np.int32(place * symbols)


@compiled
def combine(words: Array, vocabulary: Array, keys: Array) -> int:
    """Write what is counted, (position, sample), for this kind of vocabulary. Returns the positions."""
    size = np.int32(vocabulary[SYMBOLS] ** vocabulary[LETTERS])
    lag = vocabulary[WINDOW] if vocabulary[KIND] == BIGRAMS else 0
    for position in range(len(words) - lag):
        key, earlier, word = keys[position], words[position], words[position + lag]
        factor, base = (
            size if lag else np.int32(0),
            np.int32(position * size if vocabulary[KIND] == DATED else 0),
        )
        for n in range(len(key)):
            key[n] = base + earlier[n] * factor + word[n]
    return len(words) - lag


@compiled
def read_words(series: Array, vocabulary: Array, edges: Array, room: Array, words: Array) -> None:
    """Fill `words` from (step, sample) series. `room` is scratch space."""
    values = room[: vocabulary[LETTERS] * words.size].reshape(
        vocabulary[LETTERS], words.shape[0], words.shape[1]
    )
    fourier(
        series[vocabulary[CHANNEL] : vocabulary[CHANNEL] + vocabulary[STEPS]],
        vocabulary[WINDOW],
        vocabulary[FIRST],
        values,
    )
    spell(values, edges, vocabulary[SYMBOLS], words)


@compiled
def slot_of(key: np.int32, table: Array, shift: int) -> np.uint64:
    """Where a key is, or would go, in a table of (key, row) whose size is a power of two."""
    slot = (u64(key) * u64(0x9E3779B1) & u64(0xFFFFFFFF)) >> u64(shift)
    while (table[slot, 0] != key) & (table[slot, 0] >= 0):
        slot = (slot + u64(1)) & u64(len(table) - 1)
    return slot


@compiled
def fill_table(keys: Array, first_row: int, table: Array, shift: int) -> None:
    """A shift of 0 means that the table has a slot for every possible key."""
    for number, key in enumerate(keys):
        slot = slot_of(key, table, shift) if shift else u64(key)
        table[slot, 0], table[slot, 1] = key, first_row + number


@compiled
def add_words(keys: Array, table: Array, shift: int, weights: Array, totals: Array) -> None:
    """Add the weights of (position, sample) keys to the samples' totals. A word not kept adds 0."""
    lanes, rows, slots = weights.shape[1], np.empty((4, BLOCK), np.int32), table.ravel()
    for first in range(0, len(keys), 4):
        for k in range(4):
            if first + k >= len(keys):
                rows[k] = 0
            elif shift:
                for n in range(BLOCK):
                    rows[k, n] = table[slot_of(keys[first + k, n], table, shift), 1]
            else:
                for n in range(BLOCK):
                    rows[k, n] = slots[u64(2 * keys[first + k, n] + 1)]
        for n in range(BLOCK):
            a, b, c, d = rows[0, n] * lanes, rows[1, n] * lanes, rows[2, n] * lanes, rows[3, n] * lanes
            for lane in range(lanes):
                add_lanes(totals, n * lanes + lane, weights, (a + lane, b + lane, c + lane, d + lane))


@compiled
def score(
    series: Array,
    vocabularies: Array,
    edges: Array,
    tables: Array,
    starts: Array,
    shifts: Array,
    weights: Array,
    scores: Array,
) -> None:
    """Add up each sample's words' weights in one pass. `weights` and `scores` are (…, class / 8, 8).

    `scores` has room for whole blocks.
    """
    longest = vocabularies[:, STEPS].max()
    block, room = (
        np.zeros((len(series), BLOCK), np.float32),
        np.empty(MOST_LETTERS * longest * BLOCK, np.float32),
    )
    words, keys = np.empty((longest, BLOCK), np.int32), np.empty((longest, BLOCK), np.int32)
    for start in range(0, series.shape[1], BLOCK):
        size = min(BLOCK, series.shape[1] - start)
        for step in range(len(series)):
            for n in range(size):
                block[step, n] = series[step, start + n]
        for v, vocabulary in enumerate(vocabularies):
            own = words[: vocabulary[STEPS] - vocabulary[WINDOW] + 1]
            # Bigrams follow the unigrams that they are made of.
            if vocabulary[KIND] != BIGRAMS:
                read_words(block, vocabulary, edges[v], room, own)
            positions = combine(own, vocabulary, keys)
            own_table = tables[starts[v] : starts[v + 1]]
            add_words(keys[:positions], own_table, shifts[v], weights, scores[start : start + BLOCK])


def positions_of(vocabularies: Array) -> Array:
    """How many words each vocabulary reads from one series."""
    return (
        vocabularies[:, STEPS]
        + 1
        - vocabularies[:, WINDOW] * np.where(vocabularies[:, KIND] == BIGRAMS, 2, 1)
    )


def key_counts(vocabularies: Array) -> Array:
    """How many different keys each vocabulary can give."""
    size, kind = vocabularies[:, SYMBOLS] ** vocabularies[:, LETTERS], vocabularies[:, KIND]
    return size * np.select([kind == BIGRAMS, kind == DATED], [size, positions_of(vocabularies)], 1)
