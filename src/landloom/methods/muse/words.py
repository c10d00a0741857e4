"""From series to words. Every loop runs across a block of samples, so that it is vectorised.

A vocabulary is one channel read through windows of one length. It is a row of integers, so that the
compiled loops and the model file share it as it is.
"""

import numpy as np
from numpy import uint64 as u64

from landloom.core.arrays import Array, compiled

CHANNEL, STEPS, WINDOW, FIRST, LETTERS, SYMBOLS, KIND = range(7)
"""The columns of a vocabulary. CHANNEL is the first row of its series; FIRST is 1 if the mean is removed."""
UNIGRAMS, BIGRAMS, DATED = range(3)
"""A bigram is a word and the one a window before it. A dated word counts only at its own step."""
MOST_LETTERS = 6
MOST_SYMBOLS = 32
BLOCK = 128


@compiled
def fourier(series: Array, window: int, first: int, values: Array) -> None:
    """Fill (letter, position, sample) `values` from (step, sample) series, by a sliding transform.

    The values run: sum, real 1, imaginary 1, real 2 … The sum has no imaginary part to spend a letter on.
    """
    letters, positions, count = values.shape
    real, imaginary = np.empty(count), np.empty(count)
    for frequency in range((first + 1) // 2, (first + letters) // 2 + 1):
        turn = 2 * np.pi * frequency / window
        real[:], imaginary[:] = 0, 0
        for step in range(window):
            row, cosine, sine = series[step], np.cos(turn * step), np.sin(turn * step)
            for n in range(count):
                real[n] += row[n] * cosine
                imaginary[n] -= row[n] * sine
        cosine, sine = np.cos(turn), np.sin(turn)
        letter = max(2 * frequency - 1, 0) - first
        for position in range(positions):
            target = values[letter, position]
            for n in range(count):
                target[n] = real[n]
            if frequency and letter + 1 < letters:
                target = values[letter + 1, position]
                for n in range(count):
                    target[n] = imaginary[n]
            leaving, entering = series[position], series[min(position + window, len(series) - 1)]
            for n in range(count):
                moved = real[n] + np.float64(entering[n]) - leaving[n]
                real[n], imaginary[n] = (
                    moved * cosine - imaginary[n] * sine,
                    moved * sine + imaginary[n] * cosine,
                )


@compiled
def spell(values: Array, edges: Array, symbols: int, words: Array) -> None:
    """(position, sample) words: each value's symbol is the number of its letter's edges below it."""
    for position in range(values.shape[1]):
        word = words[position]
        word[:] = 0
        for letter in range(len(values)):
            row, place = values[letter, position], np.int32(symbols**letter)
            for edge in edges[letter, : symbols - 1]:
                for n in range(len(word)):
                    word[n] += place if row[n] > edge else np.int32(0)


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
    while table[slot, 0] != key and table[slot, 0] >= 0:
        slot = (slot + u64(1)) & u64(len(table) - 1)
    return slot


@compiled
def fill_table(keys: Array, first_row: int, table: Array, shift: int) -> None:
    """A shift of 0 means that the table has a slot for every possible key."""
    for number, key in enumerate(keys):
        slot = slot_of(key, table, shift) if shift else u64(key)
        table[slot, 0], table[slot, 1] = key, first_row + number


@compiled
def look_up(keys: Array, table: Array, shift: int, rows: Array) -> None:
    """Each key's row of weights: 0 for a word that was not kept."""
    if shift:
        for n in range(len(keys)):
            rows[n] = table[slot_of(keys[n], table, shift), 1]
    else:
        for n in range(len(keys)):
            rows[n] = table[np.uint32(keys[n]), 1]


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
    """Add up each sample's words' weights in one pass. `weights` and `scores` are (…, class / 8, 8)."""
    longest = vocabularies[:, STEPS].max()
    block, room = (
        np.zeros((len(series), BLOCK), np.float32),
        np.empty(MOST_LETTERS * longest * BLOCK, np.float32),
    )
    words, keys = np.empty((longest, BLOCK), np.int32), np.empty((longest, BLOCK), np.int32)
    rows = np.empty((longest, BLOCK), np.uint32)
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
            look_up(keys[:positions].ravel(), tables[starts[v] : starts[v + 1]], shifts[v], rows.ravel())
            for n in range(size):
                add_rows(rows[:positions, n], weights, scores[start + n])


@compiled
def add_rows(rows: Array, weights: Array, total: Array) -> None:
    """Eight classes at a time, in named sums that the compiler keeps in one register."""
    for lane in range(len(total)):
        a = b = c = d = e = f = g = h = np.float32(0)
        for row in rows:
            w = weights[row, lane]
            a, b, c, d, e, f, g, h = (
                a + w[0],
                b + w[1],
                c + w[2],
                d + w[3],
                e + w[4],
                f + w[5],
                g + w[6],
                h + w[7],
            )
        for k, value in enumerate((a, b, c, d, e, f, g, h)):
            total[lane, k] += value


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
