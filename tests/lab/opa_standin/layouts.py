"""Wire layouts, field after field as the vendor's headers list them. The product has its own tables.

A field is named after the element of a snapshot that holds it. `_` is reserved.
"""

from collections.abc import Mapping

Values = dict[str, int]


class Layout:
    def __init__(self, text: str) -> None:
        self.fields = [(name, int(bits)) for name, bits in (word.split(":") for word in text.split())]
        self.size = sum(bits for _, bits in self.fields) // 8
        self.places = {}  # the shift and mask of each field
        shift = 8 * self.size
        for name, bits in self.fields:
            shift -= bits
            self.places[name] = (shift, (1 << bits) - 1)

    def pack(self, values: Mapping[str, int] = {}, **more: int) -> bytes:
        number = 0
        for name, value in {**values, **more}.items():
            if value and name in self.places:
                shift, mask = self.places[name]
                number |= (value & mask) << shift
        return number.to_bytes(self.size, "big")

    def unpack(self, data: bytes) -> Values:
        number = int.from_bytes(data[:self.size].ljust(self.size, b"\0"), "big")
        return {name: number >> shift & mask for name, (shift, mask) in self.places.items()}


def text(string: str, size: int = 64) -> int:
    return int.from_bytes(string.encode()[:size].ljust(size, b"\0"), "big")


def wide(names: list[str]) -> str:
    return " ".join(f"{name}:64" for name in names)


NODE_INFO_FIELDS = """BaseVersion:8 ClassVersion:8 NodeType_Int:8 NumPorts:8 _:32 SystemImageGUID:64 NodeGUID:64
    PortGUID:64 PartitionCap:16 DeviceID:16 Revision:32 LocalPortNum:8 VendorID:24"""
NODE_INFO = Layout(NODE_INFO_FIELDS)
NODE_RECORD = Layout(f"LID:32 _:32 {NODE_INFO_FIELDS} NodeDesc:512")
PORT_INFO = Layout("""LID:32 VLFlowControlDisabledMask:32 VLPreemptCap:8 _:3 VLsSupported_Int:5 VLArbHighLimit:16
    VLPreemptingLimit:16 VLArbHighCap:8 VLArbLowCap:8 PortStates:32 _:4 PortType_Int:4
    _:2 CollectiveMask:3 MulticastMask:3 Protect_Int:2 _:2 LMC:4 _:3 SMSL:5
    InitReason_Int:4 P_KeyEnforcementInbound_Int:1 P_KeyEnforcementOutbound_Int:1 _:2 _:3 VLsActive_Int:5
    PKey_8B:16 PKey_10B:16 ViolationsM_Key:16 ViolationsP_Key:16 ViolationsQ_Key:16 _:8 SMTrapQP:24 _:8 SAQP:24
    NeighborPortNum:8 LinkDownReason_Int:8 NeighborLinkDownReason_Int:8
    SubnetClientReregister_Int:1 SubnetMulticastPKeyTrapSuppressionEnabled_Int:2 SubnetTimeout_Int:5
    LinkSpeedSupported_Int:16 LinkSpeedEnabled_Int:16 LinkSpeedActive_Int:16
    LinkWidthSupported_Int:16 LinkWidthEnabled_Int:16 LinkWidthActive_Int:16
    LinkWidthDowngradeSupported_Int:16 LinkWidthDowngradeEnabled_Int:16
    LinkWidthDowngradeTxActive_Int:16 LinkWidthDowngradeRxActive_Int:16
    PortLinkMode_Int:16 PortLTPCRCMode_Int:16 PortMode:16 PortPacketFormatsSupported:16 PortPacketFormatsEnabled:16
    Interleave:16 MinInitial:16 MinTail:16 LargePktLimit:8 SmallPktLimit:8 MaxSmallPktLimit:8 PreemptionLimit:8
    MaxLID:32 PortErrorAction:32 PassThroughControlEgressPort:8 _:7 PassThroughControlDRControl_Int:1 Lease:16
    BufferUnits:32 _:16 BundleNextPort:8 BundleLane:8 SMLID:32 M_Key:64 SubnetPrefix:64 MTUs:128 XmitQ:256
    IPAddrIPV6:128 IPAddrIPV4:32 _:96 NeighborNodeGUID:64 CapabilityMask:32 _:16 CapabilityMask3:16 _:32
    OverallBufferSpace:16 ReplayDepthBufferH:8 ReplayDepthWireH:8 DiagCode:16 ReplayDepthBuffer:8 ReplayDepthWire:8
    PortNeighborMode:8 _:4 MTUCap:4 _:3 RespTimeout_Int:5 LocalPortNum:8 _:16""")
DOWN_REASON = Layout("_:48 NeighborLinkDownReason_Int:8 LinkDownReason_Int:8 Timestamp:64")
SWITCH_INFO = Layout("""LinearFDBCap:32 PortGroupFDBCap:32 MulticastFDBCap:32 LinearFDBTop:32 MulticastFDBTop:32
    CollectiveCap:32 CollectiveTop:32 _:32 IPAddrIPV6:128 IPAddrIPV4:32 _:96 _:24
    LifeTimeValue_Int:5 PortStateChange:1 _:2 _:16 PartitionEnforcementCap:16 PortGroupCap:8 PortGroupTop:8
    RoutingModeSupported:8 RoutingModeEnabled:8 U2:8 _:2 CollectiveMask:3 MulticastMask:3 AdaptiveRouting:16
    CapabilityMask:16 _:16""")
CONGESTION_INFO = Layout("IBACongestionInfo:16 ControlTableCap:8 CongestionLogLength:8")
SM_RECORD = Layout("LID:32 _:32 PortGUID:64 SM_Key:64 ActCount:32 ElapsedTime:32 Priority:4 _:8 State_Int:4")
LINK_RECORD = Layout("FromLID:32 FromPort:8 ToPort:8 _:16 ToLID:32")
CABLE_RECORD = Layout("LID:32 Port:8 Length:7 _:1 Address:12 PortType:4 Data:512")
VF_RECORD = Layout("""Index:16 PKey:16 _:32 Name:512 ServiceID:64 MGIDHigh:64 MGIDLow:64 SelectFlags:2 _:1 SL:5
    MTUSpecified:1 _:1 MTU:6 RateSpecified:1 _:1 Rate:6 PacketLifeSpecified:1 _:4 PacketLifeTimeInc:3 OptionFlags:8
    BandwidthPercent:8 _:7 Priority:1 RoutingSLs:8 _:1 PreemptionRank:7 _:3 HOQLife:5
    HasRespSL:1 _:2 RespSL:5 HasMulticastSL:1 _:2 MulticastSL:5 _:160""")
QUARANTINE_RECORD = Layout(f"""TrustedLID:32 TrustedPort:8 _:24 TrustedGUID:64 TrustedNeighborGUID:64 NodeDesc:512
    {NODE_INFO_FIELDS} Reasons:32 ExpectedDesc:512 ExpectedGUID:64 ExpectedPortGUID:64""")
GROUP_MEMBER_RECORD = Layout("LID:32 Port:8 _:24 Group:512 GUID:64 NodeDesc:512")
TRACE_RECORD = Layout("""IDGeneration:16 _:8 NodeType:8 EntryPort:8 ExitPort:8 _:16 NodeID:64 ChassisID:64
    EntryPortID:64 ExitPortID:64""")

# These keep InfiniBand's layout, and are asked for with its versions.
SERVICE_RECORD = Layout("ServiceID:64 GID:128 P_Key:16 _:16 Lease:32 Key:128 Name:512 Version:8 State:8 _:496")
PATH_RECORD = Layout("""ServiceID:64 DGID:128 SGID:128 DLID:16 SLID:16 _:32 TClass:8 Reversible:1 NumbPath:7 P_Key:16
    _:12 SL:4 MtuSelector:2 Mtu:6 RateSelector:2 Rate:6 LifeSelector:2 Life:6 Preference:8 _:48""")
MEMBER_RECORD = Layout("""MGID:128 GID:128 Q_Key:32 MLID:16 MtuSelector:2 MtuCode:6 TClass:8 P_Key:16
    RateSelector:2 Rate_Int:6 LifeSelector:2 PktLifeTime_Int:6 SL:4 FlowLabel:20 HopLimit:8
    Scope:4 Membership_Int:4 _:24""")
IO_UNIT_INFO = Layout("ChangeID:16 MaxControllers:8 _:6 DiagDeviceId:1 OptionRom:1 Slots:1024")
IO_CONTROLLER = Layout("""IocGUID:64 VendorId:24 _:8 DeviceId:32 DeviceVersion:16 _:16 SubSystemVendorID:24 _:8
    SubSystemID:32 IOClass:16 IOSubClass:16 Protocol:16 ProtocolVer:16 _:32 SendMsgDepth:16 _:8 RDMAReadDepth:8
    SendMsgSize:32 RDMASize:32 CapabilityMask:8 _:8 ServicesCount:8 _:72 IDString:512""")
IO_SERVICE = Layout("Name:320 Id:64")

CLASS_PORT_INFO = Layout("BaseVersion:8 ClassVersion:8 CapMask:16 CapMask2:27 RespTimeValue:5 _:576")

# In the order of the counter select mask, from its highest bit.
COUNTERS = """XmitData RcvData XmitPkts RcvPkts MulticastXmitPkts MulticastRcvPkts XmitWait CongDiscards RcvFECN RcvBECN
    XmitTimeCong XmitWastedBW XmitWaitData RcvBubble MarkFECN RcvConstraintErrors RcvSwitchRelayErrors XmitDiscards
    XmitConstraintErrors RcvRemotePhysicalErrors LocalLinkIntegrityErrors RcvErrors ExcessiveBufferOverruns
    FMConfigErrors LinkErrorRecovery LinkDowned UncorrectableErrors""".split()
NARROW_COUNTERS = "LinkErrorRecovery:32 LinkDowned:32 UncorrectableErrors:8 NumLanesDown:4 _:1 LinkQualityIndicator:3 _:48"
PORT_STATUS = Layout(f"Port:8 _:24 VLSelectMask:32 {wide(COUNTERS[:24])} {NARROW_COUNTERS}")
IMAGE_FIELDS = "ImageNumber:64 ImageOffset:32 ImageTime:32"
IMAGE_ID = Layout(IMAGE_FIELDS)
IMAGE_INFO = Layout(f"{IMAGE_FIELDS} SweepStart:64 SweepDuration:32 _:320 ImageInterval:32 _:1280")
PA_QUERY_FIELDS = f"LID:32 Port:8 _:24 Flags:32 _:96 {IMAGE_FIELDS} "
PA_QUERY = Layout(PA_QUERY_FIELDS)
PA_ORDER = """XmitData RcvData XmitPkts RcvPkts MulticastXmitPkts MulticastRcvPkts LocalLinkIntegrityErrors
    FMConfigErrors RcvErrors ExcessiveBufferOverruns RcvConstraintErrors RcvSwitchRelayErrors XmitDiscards
    XmitConstraintErrors RcvRemotePhysicalErrors CongDiscards XmitWait RcvFECN RcvBECN XmitTimeCong XmitWastedBW
    XmitWaitData RcvBubble MarkFECN""".split()
PA_COUNTERS = Layout(f"{PA_QUERY_FIELDS} {wide(PA_ORDER)} {NARROW_COUNTERS}")
PA_CLEAR = Layout("LID:32 Port:8 _:88 Select:32")

BUSY, BAD_VERSION, BAD_ATTRIBUTE, BAD_FIELD = 0x0001, 0x0004, 0x000c, 0x001c
SA_NO_RESOURCES, SA_INVALID, SA_NO_RECORDS = 0x0100, 0x0200, 0x0300
PA_NO_PORT, PA_INVALID, PA_NO_IMAGE = 0x0c00, 0x0e00, 0x0f00
PM_SERVICE_ID = 0x1100d03c34845555
