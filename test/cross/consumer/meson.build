project('consumer', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=plain'])
executable('consumer', 'main.cpp', dependencies: dependency('objmon', version: '>=0.1'))
