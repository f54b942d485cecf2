from leadline.fleets.analysis import rating_lookup


def test_rating_basis_strings_are_frozen():
    """Plans and plan records store these strings."""
    bases = (
        rating_lookup.FLEET_BASIS,
        rating_lookup.FLAG_BASIS,
        rating_lookup.FORMER_FLEET_BASIS,
        rating_lookup.UNRATED_BASIS,
    )
    assert bases == ("fleet", "flag alone", "former fleet", "unrated")
