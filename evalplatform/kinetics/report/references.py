"""The works that the methods of a kinetics study cite, beside those that kinds share."""

REFERENCES = {
    "Bates and Watts, 1988": (
        "Bates DM, Watts DG (1988). Nonlinear Regression Analysis and Its Applications. Wiley."
    ),
    "Cheng and Prusoff, 1973": (
        "Cheng Y, Prusoff WH (1973). Relationship between the inhibition constant (Ki) and the "
        "concentration of inhibitor which causes 50 per cent inhibition (I50) of an enzymatic "
        "reaction. Biochemical Pharmacology 22:3099–3108."
    ),
    "Morrison, 1969": (
        "Morrison JF (1969). Kinetics of the reversible inhibition of enzyme-catalysed reactions "
        "by tight-binding inhibitors. Biochimica et Biophysica Acta 185:269–286."
    ),
    "Zou and Donner, 2008": (
        "Zou GY, Donner A (2008). Construction of confidence limits about effect measures: a "
        "general approach. Statistics in Medicine 27:1693–1702."
    ),
}
