"""The cepstra as their textbook definitions and librosa give them."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import solve_toeplitz


def prepared(signal, preemphasis=0.97):
    centred = signal - signal.mean()
    return np.append(centred[0], centred[1:] - preemphasis * centred[:-1])


def hamming_frames(signal, length, hop):
    return sliding_window_view(signal, length)[::hop] * np.hamming(length)


def rcc(frames, n_fft=None):
    return np.fft.ifft(np.log(np.abs(np.fft.fft(frames, n_fft)))).real[:, 1:13]


def lpcc(frames, order=10, count=10):
    rows = []
    for frame in frames:
        lags = np.correlate(frame, frame, "full")[len(frame) - 1 :]
        a = np.r_[0, solve_toeplitz(lags[:order], lags[1 : order + 1]), np.zeros(count)]
        c = [0]
        for n in range(1, count + 1):
            c.append(a[n] + sum(k / n * c[k] * a[n - k] for k in range(1, n)))
        rows.append(c[1:])
    return np.array(rows)


def librosa_mfcc(signal, rate, length, hop):
    librosa = pytest.importorskip("librosa")

    power = librosa.feature.melspectrogram(
        y=signal, sr=rate, n_fft=length, hop_length=hop, window=np.hamming(length), center=False,
        n_mels=24, htk=True, norm=None,
    )  # fmt: skip
    decibels = librosa.power_to_db(power, amin=1e-30, top_db=None)
    return librosa.feature.mfcc(S=decibels, n_mfcc=13)[1:].T
