// For measuring: filters and checksums a sound, with typed arrays, floating point and bits.
(function (seed, rounds) {
  var SIZE = 1024, check = Number(seed);
  var real = new Float64Array(SIZE), imaginary = new Float64Array(SIZE);
  var samples = new Int16Array(SIZE), bytes = new Uint8Array(samples.buffer);

  function transform() {
    for (var half = SIZE >> 1; half; half >>= 1) {
      for (var i = 0; i < SIZE; i++) {
        if (i & half) continue;
        var angle = -Math.PI * (i & (half - 1)) / half, j = i | half;
        var x = real[i] - real[j], y = imaginary[i] - imaginary[j];
        real[i] += real[j];
        imaginary[i] += imaginary[j];
        real[j] = x * Math.cos(angle) - y * Math.sin(angle);
        imaginary[j] = x * Math.sin(angle) + y * Math.cos(angle);
      }
    }
  }

  for (var round = 0; round < rounds; round++) {
    for (var i = 0; i < SIZE; i++) {
      real[i] = Math.sin(i * (round + 1) / 9) * Math.exp(-i / 700);
      imaginary[i] = 0;
    }
    transform();
    for (i = 0; i < SIZE; i++)
      samples[i] = Math.sqrt(real[i] * real[i] + imaginary[i] * imaginary[i]) * 50;
    for (i = 0; i < bytes.length; i++) {
      check ^= bytes[i];
      for (var bit = 0; bit < 8; bit++) check = (check >>> 1) ^ (0xedb88320 & -(check & 1));
    }
  }
  return check >>> 0;
})
