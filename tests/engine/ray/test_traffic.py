import socket

from raymr.engine.ray.traffic import bytes_received


def test_only_what_a_sender_has_sent_to_the_port_is_counted():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        socket.create_connection(server.getsockname(), source_address=("127.0.0.2", 0)) as client,
        server.accept()[0] as connection,
    ):
        port = server.getsockname()[1]
        client.sendall(bytes(5000))
        connection.sendall(bytes(70))
        connection.recv(5000, socket.MSG_WAITALL)
        assert bytes_received(port, {"127.0.0.2"}) == 5000
        assert bytes_received(port, {"127.0.0.1"}) == 0
