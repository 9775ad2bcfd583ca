"""The voice measures as a clinician's script would get them, in Praat's own language."""

import parselmouth
from parselmouth.praat import run

SCRIPT = """
sound = selected ("Sound", 1)
sounding = selected ("Sound", 2)
selectObject: sound
rate = Get sampling frequency
pitch = To Pitch: 0.01, f0_floor, f0_ceiling
selectObject: sound, pitch
pulses = To PointProcess (cc)
jitter_rap_percent = 100 * do ("Get jitter (rap)...", 0, 0, 0.0001, 0.02, 1.3)
jitter_ppq5_percent = 100 * do ("Get jitter (ppq5)...", 0, 0, 0.0001, 0.02, 1.3)
selectObject: sound, pulses
shimmer_db = Get shimmer (local_dB): 0, 0, 0.0001, 0.02, 1.3, 1.6
shimmer_apq3_percent = 100 * do ("Get shimmer (apq3)...", 0, 0, 0.0001, 0.02, 1.3, 1.6)
shimmer_apq5_percent = 100 * do ("Get shimmer (apq5)...", 0, 0, 0.0001, 0.02, 1.3, 1.6)
shimmer_apq11_percent = 100 * do ("Get shimmer (apq11)...", 0, 0, 0.0001, 0.02, 1.3, 1.6)
selectObject: sound
To Harmonicity (cc): 0.01, f0_floor, 0.1, 1.0
hnr_db = Get mean: 0, 0
selectObject: sounding
To PowerCepstrogram: 60, 0.002, 5000, 50
cpps_db = Get CPPS: "no", 0.01, 0.001, 60, 330, 0.05, "Parabolic", 0.001, 0, "Straight", "Robust"
selectObject: sounding
To Ltas: 1
spectral_slope_db = Get slope: 0, 1000, 1000, 10000, "energy"
Compute trend line: 1, 10000
spectral_tilt_db = Get slope: 0, 1000, 1000, 10000, "energy"

selectObject: sound
To Formant (burg): 0, if rate > 8000 then 5 else 4 fi, min (5500, rate / 2), 0.025, 50
table = Down to Table: "no", "yes", 9, "no", 3, "no", 6, "no"
Append column: "f0"
selectObject: pitch
f0 = To Matrix
n = Get number of columns
first = Get x of column: 1
selectObject: table
Formula: "f0", "object [f0, 1, max (1, min (n, round ((self [""time(s)""] - first) / 0.01) + 1))]"
voiced = Extract rows where column (number): "f0", "greater than", 0
for k to 3
    selectObject: voiced
    Extract rows where: "self [""F'k'(Hz)""] <> undefined"
    f'k'_mean_hz = Get mean: "F'k'(Hz)"
    f'k'_sd_hz = Get standard deviation: "F'k'(Hz)"
endfor
"""


def measured_by_script(signal, rate, f0_range=(75, 600), sounding=slice(None)):
    sounds = [parselmouth.Sound(samples, rate) for samples in (signal, signal[sounding])]
    settings = "f0_floor = {}\nf0_ceiling = {}".format(*f0_range)
    variables = run(sounds, settings + SCRIPT, return_variables=True)[1]
    return {
        name: value
        for name, value in variables.items()
        if name.endswith(("_db", "_percent", "_hz"))
    }
