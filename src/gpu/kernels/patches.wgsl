// Addresses an image's patches as an operand of a GEMM, with no im2col copy. Positions in the
// padding wrap round, so that one comparison finds both edges.

// Whether the window is small enough for `QuadAddress.outside`.
const HAS_TAP_BITS = WINDOW_Y + WINDOW_X <= 32u;

fn patch_address(origin: u32, mn: vec4u) -> QuadAddress {
  let row = mn / u.out_width;
  let image = row / u.out_height;
  let y = (row - image * u.out_height) * u.stride_y - u.pad_top;
  let x = (mn - row * u.out_width) * u.stride_x - u.pad_left;
  var outside = vec4u();
  if HAS_TAP_BITS {
    for (var tap = 0u; tap < WINDOW_Y; tap++) {
      outside |= vec4u(y + tap * u.dilation_y >= vec4(u.height)) << vec4(tap);
    }
    for (var tap = 0u; tap < WINDOW_X; tap++) {
      outside |= vec4u(x + tap * u.dilation_x >= vec4(u.width)) << vec4(WINDOW_Y + tap);
    }
  }
  return QuadAddress(origin + image * u.image_step + y * u.y_step + x * u.x_step, y, x, outside);
}

fn in_image(address: QuadAddress, tap: vec3u) -> vec4<bool> {
  if HAS_TAP_BITS {
    return (address.outside & vec4((1u << tap.y) | (1u << (WINDOW_Y + tap.z)))) == vec4u();
  }
  let y = address.y + tap.y * u.dilation_y;
  let x = address.x + tap.z * u.dilation_x;
  return (y < vec4(u.height)) & (x < vec4(u.width));
}
