import pytest

from mxjax import registry


def test_classes_are_made_from_names_dicts_and_json():
    class Shape:
        def __init__(self, size=1):
            self.size = size

    create = registry.get_create_func(Shape, "shape")

    @registry.get_register_func(Shape, "shape")
    @registry.get_alias_func(Shape, "shape")("box")
    class Square(Shape):
        pass

    assert registry.get_registry(Shape) == {"box": Square, "square": Square}
    wanted = ['["box", {"size": 2}]', '{"shape": "box", "size": 2}', {"shape": "box", "size": 2}, Square(2)]
    made = [create("SQUARE", 2), create(shape="box", size=2), *map(create, wanted)]
    assert [(type(x), x.size) for x in made] == [(Square, 2)] * 6
    with pytest.raises(AssertionError, match="did you mean square"):
        create("squar")
    with pytest.raises(AssertionError, match="no further arguments"):
        create(Square(), 2)
    with pytest.warns(UserWarning, match="overriding"):
        registry.get_register_func(Shape, "shape")(Shape, "box")
