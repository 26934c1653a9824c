/*
 * The fields of InfiniBand's management headers and attributes (IBA vol. 1, chapters 13 to 16),
 * each described once as F(attribute, name, first bit, width, format). Use them through
 * wire/ib_mad.h.
 */
#pragma once

/* clang-format off */

/* Headers count from the start of the MAD. */
#define FS_IB_FIELDS_Header(F, A) \
	F(A, BaseVersion, 0, 8, DECIMAL) F(A, MgmtClass, 8, 8, HEX) \
	F(A, ClassVersion, 16, 8, DECIMAL) F(A, Method, 24, 8, HEX) F(A, Status, 32, 16, HEX) \
	F(A, ClassSpecific, 48, 16, HEX) F(A, TransactionID, 64, 64, HEX) \
	F(A, AttributeID, 128, 16, HEX) F(A, AttributeModifier, 160, 32, HEX)
#define FS_IB_FIELDS_Smp(F, A) F(A, M_Key, 192, 64, KEY)
#define FS_IB_FIELDS_DirectedSmp(F, A) \
	F(A, Returning, 32, 1, DECIMAL) F(A, HopPointer, 48, 8, DECIMAL) \
	F(A, HopCount, 56, 8, DECIMAL) F(A, M_Key, 192, 64, KEY) F(A, DrSLID, 256, 16, DECIMAL) \
	F(A, DrDLID, 272, 16, DECIMAL) F(A, InitialPath, 1024, 512, BYTES) \
	F(A, ReturnPath, 1536, 512, BYTES)
#define FS_IB_FIELDS_Rmpp(F, A) \
	F(A, RMPPVersion, 192, 8, DECIMAL) F(A, RMPPType, 200, 8, DECIMAL) \
	F(A, RRespTime, 208, 5, DECIMAL) F(A, RMPPFlags, 213, 3, HEX) \
	F(A, RMPPStatus, 216, 8, DECIMAL) F(A, SegmentNumber, 224, 32, DECIMAL) \
	F(A, PayloadLength, 256, 32, DECIMAL)
#define FS_IB_FIELDS_Sa(F, A) \
	F(A, SM_Key, 288, 64, KEY) F(A, AttributeOffset, 352, 16, DECIMAL) \
	F(A, ComponentMask, 384, 64, HEX)

/* Attributes count from the start of the class's data. First, those of every class. */
#define FS_IB_FIELDS_ClassPortInfo(F, A) \
	F(A, BaseVersion, 0, 8, DECIMAL) F(A, ClassVersion, 8, 8, DECIMAL) \
	F(A, CapabilityMask, 16, 16, HEX) F(A, CapabilityMask2, 32, 27, HEX) \
	F(A, RespTimeValue, 59, 5, DECIMAL) F(A, RedirectGID, 64, 128, GID) \
	F(A, RedirectTC, 192, 8, DECIMAL) F(A, RedirectSL, 200, 4, DECIMAL) \
	F(A, RedirectFL, 204, 20, HEX) F(A, RedirectLID, 224, 16, DECIMAL) \
	F(A, RedirectP_Key, 240, 16, HEX) F(A, RedirectQP, 264, 24, HEX) \
	F(A, RedirectQ_Key, 288, 32, HEX)
#define FS_IB_FIELDS_Notice(F, A) \
	F(A, IsGeneric, 0, 1, DECIMAL) F(A, Type, 1, 7, DECIMAL) F(A, ProducerType, 8, 24, DECIMAL) \
	F(A, TrapNumber, 32, 16, DECIMAL) F(A, IssuerLID, 48, 16, DECIMAL) \
	F(A, NoticeToggle, 64, 1, DECIMAL) F(A, NoticeCount, 65, 15, DECIMAL) \
	F(A, DataDetails, 80, 432, BYTES)

/* Subnet management. */
#define FS_IB_FIELDS_NodeDescription(F, A) F(A, NodeString, 0, 512, TEXT)
#define FS_IB_FIELDS_NodeInfo(F, A) \
	F(A, BaseVersion, 0, 8, DECIMAL) F(A, ClassVersion, 8, 8, DECIMAL) \
	F(A, NodeType, 16, 8, DECIMAL) F(A, NumPorts, 24, 8, DECIMAL) \
	F(A, SystemImageGUID, 32, 64, HEX) F(A, NodeGUID, 96, 64, HEX) F(A, PortGUID, 160, 64, HEX) \
	F(A, PartitionCap, 224, 16, DECIMAL) F(A, DeviceID, 240, 16, HEX) \
	F(A, Revision, 256, 32, HEX) F(A, LocalPortNum, 288, 8, DECIMAL) F(A, VendorID, 296, 24, HEX)
#define FS_IB_FIELDS_SwitchInfo(F, A) \
	F(A, LinearFDBCap, 0, 16, DECIMAL) F(A, RandomFDBCap, 16, 16, DECIMAL) \
	F(A, MulticastFDBCap, 32, 16, DECIMAL) F(A, LinearFDBTop, 48, 16, DECIMAL) \
	F(A, DefaultPort, 64, 8, DECIMAL) F(A, DefaultMulticastPrimaryPort, 72, 8, DECIMAL) \
	F(A, DefaultMulticastNotPrimaryPort, 80, 8, DECIMAL) F(A, LifeTimeValue, 88, 5, DECIMAL) \
	F(A, PortStateChange, 93, 1, DECIMAL) F(A, OptimizedSLtoVLMapping, 94, 2, DECIMAL) \
	F(A, LIDsPerPort, 96, 16, DECIMAL) F(A, PartitionEnforcementCap, 112, 16, DECIMAL) \
	F(A, InboundEnforcementCap, 128, 1, DECIMAL) F(A, OutboundEnforcementCap, 129, 1, DECIMAL) \
	F(A, EnhancedPort0, 132, 1, DECIMAL) F(A, MulticastFDBTop, 144, 16, HEX)
#define FS_IB_FIELDS_PortInfo(F, A) \
	F(A, M_Key, 0, 64, KEY) F(A, GidPrefix, 64, 64, HEX) F(A, LID, 128, 16, DECIMAL) \
	F(A, MasterSMLID, 144, 16, DECIMAL) F(A, CapabilityMask, 160, 32, HEX) \
	F(A, DiagCode, 192, 16, HEX) F(A, M_KeyLeasePeriod, 208, 16, DECIMAL) \
	F(A, LocalPortNum, 224, 8, DECIMAL) F(A, LinkWidthEnabled, 232, 8, HEX) \
	F(A, LinkWidthSupported, 240, 8, HEX) F(A, LinkWidthActive, 248, 8, HEX) \
	F(A, LinkSpeedSupported, 256, 4, HEX) F(A, PortState, 260, 4, DECIMAL) \
	F(A, PortPhysicalState, 264, 4, DECIMAL) F(A, LinkDownDefaultState, 268, 4, DECIMAL) \
	F(A, M_KeyProtectBits, 272, 2, DECIMAL) F(A, LMC, 277, 3, DECIMAL) \
	F(A, LinkSpeedActive, 280, 4, HEX) F(A, LinkSpeedEnabled, 284, 4, HEX) \
	F(A, NeighborMTU, 288, 4, DECIMAL) F(A, MasterSMSL, 292, 4, DECIMAL) \
	F(A, VLCap, 296, 4, DECIMAL) F(A, InitType, 300, 4, HEX) F(A, VLHighLimit, 304, 8, DECIMAL) \
	F(A, VLArbitrationHighCap, 312, 8, DECIMAL) F(A, VLArbitrationLowCap, 320, 8, DECIMAL) \
	F(A, InitTypeReply, 328, 4, HEX) F(A, MTUCap, 332, 4, DECIMAL) \
	F(A, VLStallCount, 336, 3, DECIMAL) F(A, HOQLife, 339, 5, DECIMAL) \
	F(A, OperationalVLs, 344, 4, DECIMAL) F(A, PartitionEnforcementInbound, 348, 1, DECIMAL) \
	F(A, PartitionEnforcementOutbound, 349, 1, DECIMAL) F(A, M_KeyViolations, 352, 16, DECIMAL) \
	F(A, P_KeyViolations, 368, 16, DECIMAL) F(A, Q_KeyViolations, 384, 16, DECIMAL) \
	F(A, GUIDCap, 400, 8, DECIMAL) F(A, ClientReregister, 408, 1, DECIMAL) \
	F(A, MulticastPKeyTrapSuppressionEnabled, 409, 2, DECIMAL) \
	F(A, SubnetTimeOut, 411, 5, DECIMAL) F(A, RespTimeValue, 419, 5, DECIMAL) \
	F(A, LocalPhyErrors, 424, 4, DECIMAL) F(A, OverrunErrors, 428, 4, DECIMAL) \
	F(A, MaxCreditHint, 432, 16, DECIMAL) F(A, LinkSpeedExtActive2, 449, 2, HEX) \
	F(A, LinkSpeedExtSupported2, 451, 2, HEX) F(A, LinkSpeedExtEnabled2, 453, 3, HEX) \
	F(A, LinkRoundTripLatency, 456, 24, DECIMAL) F(A, CapabilityMask2, 480, 16, HEX) \
	F(A, LinkSpeedExtActive, 496, 4, HEX) F(A, LinkSpeedExtSupported, 500, 4, HEX) \
	F(A, LinkSpeedExtEnabled, 507, 5, HEX)
#define FS_IB_FIELDS_PortInfoExtended(F, A) \
	F(A, CapabilityMask, 0, 32, HEX) F(A, FECModeActive, 32, 16, DECIMAL)
#define FS_IB_FIELDS_SMInfo(F, A) \
	F(A, GUID, 0, 64, HEX) F(A, SM_Key, 64, 64, KEY) F(A, ActCount, 128, 32, DECIMAL) \
	F(A, Priority, 160, 4, DECIMAL) F(A, SMState, 164, 4, DECIMAL)
/* GUIDInfo and the P_Key, SL-to-VL, VL arbitration and forwarding tables. */
#define FS_IB_FIELDS_Table(F, A) F(A, Block, 0, 512, BYTES)

/* Mellanox's own, as rdma-core and the Linux mlx4 driver lay them out. */
#define FS_IB_FIELDS_MlnxExtPortInfo(F, A) \
	F(A, StateChangeEnable, 24, 8, HEX) F(A, LinkSpeedSupported, 56, 8, HEX) \
	F(A, LinkSpeedEnabled, 88, 8, HEX) F(A, LinkSpeedActive, 120, 8, HEX)
#define FS_IB_FIELDS_MlnxCableInfo(F, A) \
	F(A, I2CAddress, 0, 8, HEX) F(A, Page, 8, 8, DECIMAL) F(A, Address, 16, 16, DECIMAL) \
	F(A, Size, 48, 16, DECIMAL) F(A, Data, 128, 384, BYTES)
#define FS_IB_FIELDS_MlnxGeneralInfo(F, A) \
	F(A, HWRevision, 64, 16, HEX) F(A, DeviceID, 80, 16, HEX) F(A, UpTime, 288, 32, DECIMAL) \
	F(A, Major, 328, 8, DECIMAL) F(A, Minor, 336, 8, DECIMAL) F(A, SubMinor, 344, 8, DECIMAL) \
	F(A, PSID, 448, 128, TEXT) F(A, ExtendedMajor, 608, 32, DECIMAL) \
	F(A, ExtendedMinor, 640, 32, DECIMAL) F(A, ExtendedSubMinor, 672, 32, DECIMAL) \
	F(A, HasBlockAccess, 1099, 1, DECIMAL)

/* Subnet administration. */
#define FS_IB_FIELDS_NodeRecord(F, A) \
	F(A, LID, 0, 16, DECIMAL) F(A, NodeType, 48, 8, DECIMAL) F(A, NumPorts, 56, 8, DECIMAL) \
	F(A, SystemImageGUID, 64, 64, HEX) F(A, NodeGUID, 128, 64, HEX) F(A, PortGUID, 192, 64, HEX) \
	F(A, NodeDescription, 352, 512, TEXT)
#define FS_IB_FIELDS_PathRecord(F, A) \
	F(A, ServiceID, 0, 64, HEX) F(A, DGID, 64, 128, GID) F(A, SGID, 192, 128, GID) \
	F(A, DLID, 320, 16, DECIMAL) F(A, SLID, 336, 16, DECIMAL) F(A, FlowLabel, 356, 20, HEX) \
	F(A, HopLimit, 376, 8, DECIMAL) F(A, TClass, 384, 8, DECIMAL) \
	F(A, Reversible, 392, 1, DECIMAL) F(A, NumbPath, 393, 7, DECIMAL) F(A, P_Key, 400, 16, HEX) \
	F(A, QoSClass, 416, 12, DECIMAL) F(A, SL, 428, 4, DECIMAL) F(A, MTU, 434, 6, DECIMAL) \
	F(A, Rate, 442, 6, DECIMAL) F(A, PacketLifeTime, 450, 6, DECIMAL)
#define FS_IB_FIELDS_MCMemberRecord(F, A) \
	F(A, MGID, 0, 128, GID) F(A, PortGID, 128, 128, GID) F(A, Q_Key, 256, 32, HEX) \
	F(A, MLID, 288, 16, HEX) F(A, MTU, 306, 6, DECIMAL) F(A, TClass, 312, 8, DECIMAL) \
	F(A, P_Key, 320, 16, HEX) F(A, Rate, 338, 6, DECIMAL) F(A, PacketLifeTime, 346, 6, DECIMAL) \
	F(A, SL, 352, 4, DECIMAL) F(A, FlowLabel, 356, 20, HEX) F(A, HopLimit, 376, 8, DECIMAL) \
	F(A, Scope, 384, 4, DECIMAL) F(A, JoinState, 388, 4, HEX)

/* Performance management. */
#define FS_IB_SELECT(F, A) F(A, PortSelect, 8, 8, DECIMAL) F(A, CounterSelect, 16, 16, HEX)
#define FS_IB_FIELDS_PortCounters(F, A) FS_IB_SELECT(F, A) \
	F(A, SymbolErrorCounter, 32, 16, COUNT) F(A, LinkErrorRecoveryCounter, 48, 8, COUNT) \
	F(A, LinkDownedCounter, 56, 8, COUNT) F(A, PortRcvErrors, 64, 16, COUNT) \
	F(A, PortRcvRemotePhysicalErrors, 80, 16, COUNT) F(A, PortRcvSwitchRelayErrors, 96, 16, COUNT) \
	F(A, PortXmitDiscards, 112, 16, COUNT) F(A, PortXmitConstraintErrors, 128, 8, COUNT) \
	F(A, PortRcvConstraintErrors, 136, 8, COUNT) F(A, CounterSelect2, 144, 8, HEX) \
	F(A, LocalLinkIntegrityErrors, 152, 4, COUNT) F(A, ExcessiveBufferOverrunErrors, 156, 4, COUNT) \
	F(A, QP1Dropped, 160, 16, COUNT) F(A, VL15Dropped, 176, 16, COUNT) \
	F(A, PortXmitData, 192, 32, COUNT) F(A, PortRcvData, 224, 32, COUNT) \
	F(A, PortXmitPkts, 256, 32, COUNT) F(A, PortRcvPkts, 288, 32, COUNT) \
	F(A, PortXmitWait, 320, 32, COUNT)
#define FS_IB_FIELDS_PortCountersExtended(F, A) FS_IB_SELECT(F, A) \
	F(A, CounterSelect2, 32, 32, HEX) F(A, PortXmitData, 64, 64, COUNT) \
	F(A, PortRcvData, 128, 64, COUNT) F(A, PortXmitPkts, 192, 64, COUNT) \
	F(A, PortRcvPkts, 256, 64, COUNT) F(A, PortUnicastXmitPkts, 320, 64, COUNT) \
	F(A, PortUnicastRcvPkts, 384, 64, COUNT) F(A, PortMulticastXmitPkts, 448, 64, COUNT) \
	F(A, PortMulticastRcvPkts, 512, 64, COUNT) F(A, SymbolErrorCounter, 576, 64, COUNT) \
	F(A, LinkErrorRecoveryCounter, 640, 64, COUNT) F(A, LinkDownedCounter, 704, 64, COUNT) \
	F(A, PortRcvErrors, 768, 64, COUNT) F(A, PortRcvRemotePhysicalErrors, 832, 64, COUNT) \
	F(A, PortRcvSwitchRelayErrors, 896, 64, COUNT) F(A, PortXmitDiscards, 960, 64, COUNT) \
	F(A, PortXmitConstraintErrors, 1024, 64, COUNT) F(A, PortRcvConstraintErrors, 1088, 64, COUNT) \
	F(A, LocalLinkIntegrityErrors, 1152, 64, COUNT) \
	F(A, ExcessiveBufferOverrunErrors, 1216, 64, COUNT) F(A, VL15Dropped, 1280, 64, COUNT) \
	F(A, PortXmitWait, 1344, 64, COUNT) F(A, QP1Dropped, 1408, 64, COUNT)
#define FS_IB_FIELDS_PortRcvErrorDetails(F, A) FS_IB_SELECT(F, A) \
	F(A, PortLocalPhysicalErrors, 32, 16, COUNT) F(A, PortMalformedPktErrors, 48, 16, COUNT) \
	F(A, PortBufferOverrunErrors, 64, 16, COUNT) F(A, PortDLIDMappingErrors, 80, 16, COUNT) \
	F(A, PortVLMappingErrors, 96, 16, COUNT) F(A, PortLoopingErrors, 112, 16, COUNT)
#define FS_IB_FIELDS_PortXmitDiscardDetails(F, A) FS_IB_SELECT(F, A) \
	F(A, PortInactiveDiscards, 32, 16, COUNT) F(A, PortNeighborMTUDiscards, 48, 16, COUNT) \
	F(A, PortSwLifetimeLimitDiscards, 64, 16, COUNT) \
	F(A, PortSwHOQLifetimeLimitDiscards, 80, 16, COUNT)
/* The lanes' counters are arrays of 12. With Reed-Solomon FEC the last one holds the port's. */
#define FS_IB_FIELDS_PortExtendedSpeedsCounters(F, A) \
	F(A, PortSelect, 8, 8, DECIMAL) F(A, CounterSelect, 64, 64, HEX) \
	F(A, SyncHeaderErrorCounter, 128, 16, COUNT) F(A, UnknownBlockCounter, 144, 16, COUNT) \
	F(A, ErrorDetectionCounters, 160, 192, BYTES) F(A, FECCorrectableCounters, 352, 384, BYTES) \
	F(A, FECUncorrectableCounters, 736, 384, BYTES) \
	F(A, PortFECCorrectableBlockCounter, 1120, 32, COUNT) \
	F(A, PortFECUncorrectableBlockCounter, 1152, 32, COUNT) \
	F(A, PortFECCorrectedSymbolCounter, 1184, 32, COUNT)
#define FS_IB_FIELDS_PortSelection(F, A) FS_IB_SELECT(F, A)

#define FS_IB_LAYOUTS(L) \
	L(Header) L(Smp) L(DirectedSmp) L(Rmpp) L(Sa) L(ClassPortInfo) L(Notice) L(NodeDescription) \
	L(NodeInfo) L(SwitchInfo) L(PortInfo) L(PortInfoExtended) L(SMInfo) L(Table) \
	L(MlnxExtPortInfo) L(MlnxCableInfo) L(MlnxGeneralInfo) L(NodeRecord) L(PathRecord) \
	L(MCMemberRecord) L(PortCounters) L(PortCountersExtended) L(PortRcvErrorDetails) \
	L(PortXmitDiscardDetails) L(PortExtendedSpeedsCounters) L(PortSelection)
