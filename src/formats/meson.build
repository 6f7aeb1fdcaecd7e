# libdeflate cannot decompress a stream piece by piece.
dependencies += dependency('zlib')
