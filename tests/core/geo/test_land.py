import shapely

from leadline.core.geo.land import clip_land


def test_clip_land_known_points_are_classified():
    land = clip_land(-180, -60, 180, 80)
    points = [(57.55, -20.3), (-120, 40), (-178, 67), (-130, 40), (0, -17)]
    assert shapely.intersects_xy(land, points).tolist() == [True] * 3 + [False] * 2
