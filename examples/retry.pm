// A sender puts a message of several frames through a lossy channel. It tries each frame a few times.
dtmc

const int FRAMES = 8;
const int TRIES = 3;
const double LOSS = 0.05;

module sender
  frame : [0..FRAMES];
  failures : [0..TRIES];

  [send] frame < FRAMES & failures < TRIES -> true;
  [] frame = FRAMES | failures = TRIES -> true;
  [ack] true -> (frame' = frame + 1) & (failures' = 0);
  [timeout] true -> (failures' = failures + 1);
endmodule

module channel
  // Idle, delivered, lost.
  state : [0..2];

  [send] state = 0 -> 1 - LOSS : (state' = 1) + LOSS : (state' = 2);
  [ack] state = 1 -> (state' = 0);
  [timeout] state = 2 -> (state' = 0);
endmodule

label "sent" = frame = FRAMES;
label "gave_up" = failures = TRIES;

rewards "transmissions"
  [send] true : 1;
endrewards
