import unittest

from waypoint import Response, Router

router = Router()


@router.route("/users/<int:user>")
def show_user(user):
    return f"user {user}"


@router.route("/users/<int:user>", methods=["delete"])
def delete_user(user):
    return Response(status=204)


@router.route("/files/<path:name>")
def show_file(name):
    return name


class RouterTest(unittest.TestCase):
    def test_arguments_are_converted(self):
        self.assertEqual(router.dispatch("GET", "/users/007?full=1").body, "user 7")

    def test_method_picks_the_route(self):
        self.assertEqual(router.dispatch("DELETE", "/users/7").status, 204)

    def test_path_takes_slashes(self):
        self.assertEqual(router.dispatch("GET", "/files/a/b.txt").body, "a/b.txt")

    def test_unknown_path(self):
        self.assertEqual(router.dispatch("GET", "/users/me").status, 404)

    def test_wrong_method(self):
        self.assertEqual(router.dispatch("PUT", "/users/7").status, 405)

    def test_path_to(self):
        self.assertEqual(router.path_to(show_user, user=3), "/users/3")
