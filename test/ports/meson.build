# The other ports run the same suite in ./dev cross.
test('the host port', executable('port_suite', 'hosted.cpp', dependencies: test_dep), timeout: 120)
