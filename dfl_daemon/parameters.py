"""The estimator's parameters: one set for every site. docs/estimation.md has the equations that use them.

Noise, fading and the ring's pace are not here, since the calibration measures them. `FITTED` names those
that `python -m benchmarks.fit` searches; the others are physical sizes, or choices with the reason given.
"""

# From readings to views
WINDOW_S = 0.2  # a walker moves about a cell in this time
LATELY_S = 1.2  # the span against which motion is measured: about one stride
USUAL_S = 4.0  # what has not moved for this long is no evidence of a mover
QUIET_DB2 = 3.0  # the logarithms of the views start to climb at this power, clear of the 1 dB steps

# What one body does to a link
DROP_DB = 3.3  # on the line of a link 4 m long; each site's own size is learned from its walkers
DEVIATION = 0.5  # nepers; the same for the deviation view
POWER = 0.45  # what its echoes add to the typical link's power, over QUIET_DB2; learned too
SHADOW_WIDTH_M = 0.021  # of excess path: about the first Fresnel zone, which a body can block
ECHO_WIDTH_M = 1.5  # of excess path: the reflections that a body disturbs
NEAR_NODE_M = 1.0  # every echo of a link passes its two ends
SHADOW_SHARE = 0.75  # of the deviation: the part on the line, over the part at a node
ECHO_SHARE = 0.68  # and the part among the echoes
SHORTNESS = 0.3  # exponent; a body takes more from a short link, whose Fresnel zone is narrow
FADE_PULL = 0.1  # share of the drop; shuffled echoes draw a link towards the usual level
LYING = 0.35  # share of a whole person that is shown by someone below the nodes, or by a chair

# How far the readings may be from that
OWN_SPREAD = 0.3  # share of an amplitude: from body to body, and from spot to spot
COMMON_SPREAD = 0.45  # share of an amplitude: from room to room, and in motion from moment to moment
MODEL_ERROR = 0.35  # share of an amplitude: the least noise that a view is taken to have
NODE_ERROR = 0.55  # the error that a node's links share, over a link's own
MOTION_TRUST = 0.4  # share; the two views of motion repeat much of the other two
TAILS = 5.0  # degrees of freedom of a link's change, as fitted to the real and the simulated walks
COUNT_SPREAD = 0.8  # share of a walker's power: from moment to moment
EVIDENCE_S = 0.4  # errors last this long, so rounds that come faster count for a part
TEMPER = 0.25  # share of a round's evidence that counts, since links err together
ROUND_NATS = 4.0  # the most that one look can say, because the model's errors have heavy tails
FOUND_NATS = 2.5  # what a person who was there at the start must earn
PROOF_NATS = 5.5  # what shows that a newcomer is not the walker beside them again
UNCLAIMED_NATS = 1.4  # for a lone mover, for each unit of stir, since someone must be making it

# How people move
BODY_M = 0.5  # across the shoulders; two bodies are no closer
APART_M = 1.1  # spots further apart than this are told apart, even indoors
WALK_MPS = 0.8  # RMS on each axis
LINGER_MPS = 0.18  # the same, for someone who is not walking
SWERVE_PER_S = 0.008  # sharp turns, and our own mistakes
RADIUS_SCALE = 2.0  # ratio; particles know only the errors that change from round to round

# How states change
PASS_PER_S = 0.08  # people who come in, by all ways together
STRAY_PER_S = 0.001  # coming or going far from one: a window, or a track that was lost
STOP_PER_S = 0.15  # between walking and standing
LIE_PER_S = 0.015  # lying down, and getting up
STILL_S = 3600.0  # the mean time for which a sleeper shows no sign of life; a thing never shows one
FOUND_ODDS = 0.3  # that a body seen after a start or a gap is there
SLIP_ODDS = 0.015  # that a track which ends at rest has slipped from its person to a thing

# The background
STIR = 0.04  # nepers; the mean change from moment to moment that is motion. A walker gives 0.2
CHANGE = 0.026  # nepers; the mean lasting change that is a body. Someone lying gives 0.06 or more
SETTLE_S = 2.0  # of quiet, over which a signature is first measured
HOLDS = 0.75  # share of a signature that must show; a standing person's repeats at 0.82 or better
BEFORE = 0.6  # share of a signature; with more of it there before a walker came, it is not theirs
DRIFT_S = 10.0  # the empty level follows an empty room within this time
REST_S = 60.0  # a new signature is refined for this long, and drift beside it is followed this slowly
LONE_RATIO = 3.0  # on lone links, motion is a change of this many times the noise
FAULT_DB = 1.5  # a step beyond the radio's own 1 dB

FITTED = (
    *("SHADOW_WIDTH_M", "ECHO_WIDTH_M", "NEAR_NODE_M", "SHADOW_SHARE", "ECHO_SHARE", "SHORTNESS", "POWER"),
    *("OWN_SPREAD", "COMMON_SPREAD", "MODEL_ERROR", "NODE_ERROR", "MOTION_TRUST", "USUAL_S", "TAILS"),
    *("COUNT_SPREAD", "TEMPER", "ROUND_NATS", "UNCLAIMED_NATS", "FOUND_NATS", "PROOF_NATS", "LINGER_MPS"),
    *("SWERVE_PER_S", "PASS_PER_S", "STOP_PER_S", "LIE_PER_S", "FOUND_ODDS", "STIR", "CHANGE", "BEFORE"),
)
