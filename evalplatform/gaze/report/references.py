"""The works that the methods of a gaze study cite, beside those that kinds share."""

REFERENCES = {
    "Holmqvist et al., 2012": (
        "Holmqvist K, Nyström M, Mulvey F (2012). Eye tracker data quality: what it is and how to "
        "measure it. Proceedings of the Symposium on Eye Tracking Research and Applications, 45–52."
    ),
    "Kret and Sjak-Shie, 2019": (
        "Kret ME, Sjak-Shie EE (2019). Preprocessing pupil size data: guidelines and code. "
        "Behavior Research Methods 51:1336–1342."
    ),
}
