// The AXI rules for a core named dut with one step in flight, for a model checker.
// The environment is free, apart from keeping its own side of the rules.

// Once valid, a channel holds its data until it is ready.
module steady #(parameter WIDTH = 1) (input clk, live, valid, ready, input [WIDTH-1:0] data, output kept);
  reg stalled = 0;
  reg [WIDTH-1:0] held;
  always @(posedge clk) begin
    stalled <= live && valid && !ready;
    held <= data;
  end
  assign kept = !stalled || (valid && data == held);
endmodule

// Every request gets one response within LIMIT cycles, and nothing else does.
module answered #(parameter LIMIT = 1) (input clk, live, request, valid, ready, output kept, output reg open = 0);
  reg [7:0] age = 0;
  always @(posedge clk) begin
    open <= live && (request || (open && !(valid && ready)));
    age <= live && open && !valid ? age + 1 : 0;
  end
  assign kept = (open || !valid) && age < LIMIT;
endmodule

// A request that nothing blocks is taken within LIMIT cycles.
module prompt #(parameter LIMIT = 1) (input clk, waiting, output kept);
  reg [7:0] age = 0;
  always @(posedge clk) age <= waiting ? age + 1 : 0;
  assign kept = age < LIMIT;
endmodule

module rules (
  input aclk, aresetn, s_axis_tvalid, m_axis_tready, input [7:0] s_axis_tdata,
  input s_axi_awvalid, s_axi_wvalid, s_axi_bready, s_axi_arvalid, s_axi_rready,
  input [11:0] s_axi_awaddr, s_axi_araddr, input [31:0] s_axi_wdata, input [3:0] s_axi_wstrb
);
  reg [7:0] covered = 0;
  wire s_axis_tready, m_axis_tvalid, s_axi_awready, s_axi_wready, s_axi_bvalid, s_axi_arready, s_axi_rvalid;
  wire [7:0] m_axis_tdata;
  wire [1:0] s_axi_bresp, s_axi_rresp;
  wire [31:0] s_axi_rdata;
  wire [2:0] s_axi_awprot = 0, s_axi_arprot = 0;
  dut core(.*);

  wire clk = aclk, live = aresetn;
  wire [3:0] theirs;
  steady #(8) s(clk, live, s_axis_tvalid, s_axis_tready, s_axis_tdata, theirs[0]);
  steady #(12) aw(clk, live, s_axi_awvalid, s_axi_awready, s_axi_awaddr, theirs[1]);
  steady #(36) w(clk, live, s_axi_wvalid, s_axi_wready, {s_axi_wstrb, s_axi_wdata}, theirs[2]);
  steady #(12) ar(clk, live, s_axi_arvalid, s_axi_arready, s_axi_araddr, theirs[3]);
  always @* assume(&theirs);

  wire [9:0] ours;
  wire stepping;
  steady #(8) m(clk, live, m_axis_tvalid, m_axis_tready, m_axis_tdata, ours[0]);
  answered #(`LATENCY) step(clk, live, s_axis_tvalid && s_axis_tready, m_axis_tvalid, m_axis_tready, ours[1], stepping);
  assign ours[2] = !(stepping && s_axis_tready);
  wire [3:0] streamed = {s_axis_tvalid && !s_axis_tready, m_axis_tvalid && !m_axis_tready,
    m_axis_tvalid && m_axis_tready && m_axis_tdata != 0, covered[1] && stepping && !m_axis_tvalid};

`ifdef BUS
  wire writing, reading;
  steady #(2) b(clk, live, s_axi_bvalid, s_axi_bready, s_axi_bresp, ours[3]);
  steady #(34) r(clk, live, s_axi_rvalid, s_axi_rready, {s_axi_rresp, s_axi_rdata}, ours[4]);
  answered #(1) write(clk, live, s_axi_awvalid && s_axi_awready, s_axi_bvalid, s_axi_bready, ours[5], writing);
  answered #(1) read(clk, live, s_axi_arvalid && s_axi_arready, s_axi_rvalid, s_axi_rready, ours[6], reading);
  prompt #(8) takes_write(clk, live && s_axi_awvalid && s_axi_wvalid && !s_axi_awready && !s_axi_bvalid, ours[7]);
  prompt #(8) takes_read(clk, live && s_axi_arvalid && !s_axi_arready && !s_axi_rvalid, ours[8]);
  assign ours[9] = s_axi_awready == s_axi_wready;
  wire [3:0] accessed = {s_axi_bvalid && !s_axi_bready && s_axi_bresp == 0, s_axi_bvalid && s_axi_bresp != 0,
    s_axi_rvalid && !s_axi_rready && s_axi_rdata != 0, s_axi_rvalid && s_axi_rresp != 0};
`else
  assign ours[9:3] = 7'h7f;
  wire [3:0] accessed = 4'hf;
`endif

  always @(posedge clk) covered <= covered | {accessed, streamed};
`ifdef COVER
  always @* assert(!(&covered));  // A counterexample is a run that does all of those things.
`else
  always @* assert(&ours);
`endif
endmodule
