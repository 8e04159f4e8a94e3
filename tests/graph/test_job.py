import raymr


def test_names_are_sorted_only_if_the_rows_need_it(save):
    def sorts(result, action):
        action(result)
        return "sort names" in [stage.action for stage in result.stats.stages]

    edges = save("a b\nb c\na c\n")
    actions = lambda own: own.count(), lambda own: own.write("out", overwrite=True), list
    plain, comparing = (raymr.triangles(edges, undirected=own) for own in (False, True))
    assert [sorts(plain, action) for action in actions] == [False, False, True]
    assert [sorts(comparing, action) for action in actions] == [False, True, True]
