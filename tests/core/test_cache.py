from vocus.core.cache import MemoryCache


def test_the_first_values_that_fit_are_kept_until_they_are_replaced_or_unwanted():
    cache = MemoryCache(5, len)
    assert [cache.fetch(key, lambda key=key: key * 2) for key in "abc"] == ["aa", "bb", "cc"]
    assert [cache.get(key) for key in "abc"] == ["aa", "bb", None]
    cache.put("a", "aaa")
    cache.keep_only(lambda key: key == "a")
    assert (cache.get("a"), cache.get("b"), cache.room) == ("aaa", None, 2)
